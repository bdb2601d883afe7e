#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "cli/node.h"
#include "core/log.h"
#include "http/allotment.h"
#include "routing/demo_model.h"

namespace weir {
namespace {

http::ServerOptions server_options(const ServeOptions& options, const ServerConfig& config) {
  return {.host = options.host,
          .port = options.port,
          .workers = options.workers > 0 ? options.workers : http::usable_cores(),
          .certificate_file = config.certificate_file,
          .key_file = config.key_file,
          .read_timeout = config.read_timeout,
          .write_timeout = config.write_timeout,
          .idle_timeout = config.idle_timeout,
          .drain_timeout = config.drain_timeout};
}

std::string address_of(const http::ServerOptions& options, std::uint16_t port) {
  const bool is_ipv6 = options.host.find(':') != std::string::npos;
  return fmt::format("{}://{}:{}", options.certificate_file.empty() ? "http" : "https",
                     is_ipv6 ? "[" + options.host + "]" : options.host, port);
}

// For the other commands, which find the gateway through its data directory.
void note_address(const ServeOptions& options, http::ServerOptions listening, std::uint16_t port) {
  if (listening.host == "0.0.0.0") listening.host = "127.0.0.1";
  if (listening.host == "::") listening.host = "::1";
  std::ofstream{options.data_directory + "/url"} << address_of(listening, port) << '\n';
}

// A secret is shown once, when it is made, and never one that the operator supplied.
Task<std::string> newcomer_text(Node& node, const MasterKey& master, const std::string& address) {
  const auto made = co_await node.accounts().create_first_key();
  std::string text;
  std::string key = "$WEIR_KEY";
  if (!master.file.empty()) key = fmt::format("$(cat '{}')", master.file);
  if (made && *made) {
    key = **made;
    text = fmt::format("Caller key: {}\n", key);
  }
  co_return text + fmt::format(
                       "\ncurl {0}/v1/chat/completions -H \"Authorization: Bearer {1}\" "
                       "-H \"Content-Type: application/json\" -d '{{\"model\":\"{2}\","
                       "\"messages\":[{{\"role\":\"user\",\"content\":\"Hello\"}}]}}'\n\n"
                       "To send a program's calls through weir, give it the key and:\n"
                       "export OPENAI_BASE_URL={0}/v1\n\n",
                       address, key, kDemoProvider);
}

Task<> greet(Node& node, const ServeOptions& options, MasterKey master, std::string address) {
  std::string text;
  if (master.is_new) text += fmt::format("Master key: {}\n", master.secret);
  if (!master.file.empty()) text += fmt::format("The master key is kept in {}\n", master.file);
  if (options.config_file.empty()) text += co_await newcomer_text(node, master, address);
  fmt::print("{}weir is listening on {}\n", text, address);
  static_cast<void>(std::fflush(stdout));
}

Task<> reload(Node& node, const ServeOptions& options) {
  Result<> reloaded = Error{.message = "it has errors"};
  if (const std::shared_ptr<const Config> config = read_config_to_serve(options, true)) {
    const MasterKey master = find_master_key(*config, options.data_directory);
    reloaded = co_await node.reconfigure(config, master.secret);
  }
  if (reloaded) {
    log::info("reloaded the config");
  } else {
    log::error("the config was not reloaded, and the old one stays: {}", reloaded.error().message);
  }
}

}  // namespace

int serve(const ServeOptions& options) {
  http::live_within_limits();
  const std::shared_ptr<const Config> config = read_config_to_serve(options);
  if (!config) return EXIT_FAILURE;
  const std::unique_ptr<Store> store = open_store(*config, options.data_directory);
  const http::ServerOptions listening = server_options(options, config->server);
  const std::unique_ptr<http::Server> server = http::Server::listen(listening).value();
  const MasterKey master = find_master_key(*config, options.data_directory);
  note_address(options, listening, server->port());

  Node node{*store, config, master.secret};
  if (store->is_shared()) node.open_spool(options);
  node.join_cluster();
  server->run(node,
              {.on_start =
                   [&] {
                     node.start_chores();
                     spawn(greet(node, options, master, address_of(listening, server->port())));
                   },
               .on_reload = [&] { spawn(reload(node, options)); },
               .on_stop = [&] { return node.tidy_up(); }});
  return EXIT_SUCCESS;
}

}  // namespace weir
