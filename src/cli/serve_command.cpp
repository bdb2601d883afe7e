#include <limits>

#include "cli/commands.h"
#include "cli/subcommands.h"

namespace weir::cli {
namespace {

constexpr int kWorkersMax = 1024;
constexpr std::int64_t kSpoolLimitMax = 1'000'000'000;

Exit run_serve(const Arguments& given) {
  constexpr std::int64_t kPortMax = std::numeric_limits<std::uint16_t>::max();
  ServeOptions options{.config_file = given.text("config"),
                       .host = given.text("host"),
                       .port = static_cast<std::uint16_t>(given.integer("port", 0, kPortMax)),
                       .data_directory = given.text("data-dir"),
                       .upstream = given.text("upstream"),
                       .budget = given.text("budget"),
                       .spool_limit = given.integer("spool-limit", 0, kSpoolLimitMax)};
  if (given.has("workers")) {
    options.workers = static_cast<int>(given.integer("workers", 1, kWorkersMax));
  }
  return static_cast<Exit>(serve(options));
}

}  // namespace

Command serve_command() {
  using enum Option::Kind;
  const ServeOptions usual;
  return {
      .name = "serve",
      .summary = "Run the gateway",
      .options = {{"-c,--config", "A config.yaml, in LiteLLM's format"},
                  {.spelling = "--host", .help = "The address to listen on", .usual = usual.host},
                  {.spelling = "--port",
                   .help = "The port; 0 picks a free one",
                   .kind = integer,
                   .usual = std::to_string(usual.port)},
                  {.spelling = "--data-dir",
                   .help = "Where keys and the ledger are kept",
                   .usual = usual.data_directory},
                  {"--workers", "Event loops; one a core by default", integer},
                  {"--upstream",
                   "Serve the models of this server, such as vLLM, Ollama or llama.cpp"},
                  {"--budget", "Cap the whole gateway in dollars, as in 20/day"},
                  {.spelling = "--spool-limit",
                   .help = "The most charges to keep on disk while PostgreSQL is away",
                   .kind = integer,
                   .usual = std::to_string(usual.spool_limit)}},
      .run = run_serve};
}

Command check_command() {
  return {
      .name = "check",
      .summary = "List every problem in a config file",
      .options = {{.spelling = "file,-c,--config", .help = "The config.yaml", .required = true}},
      .run = [](const Arguments& given) { return static_cast<Exit>(check(given.text("config"))); }};
}

}  // namespace weir::cli
