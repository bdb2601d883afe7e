#include "redis/locator.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weir::redis {
namespace {

constexpr std::string_view kTlsHint = ". If it wants TLS, use rediss:// or redis_ssl";
constexpr std::string_view kCertificateHint =
    ". If it wants a client certificate, set its tls-auth-clients to no";

int number_in(const Reply& reply) {
  int number = 0;
  std::from_chars(reply.text.data(), reply.text.data() + reply.text.size(), number);
  return number;
}

// From a reply that starts with a host and a port.
std::optional<Server> server_in(const Reply& reply) {
  if (reply.elements.size() < 2) return std::nullopt;
  return Server{reply.elements[0].text, static_cast<std::uint16_t>(number_in(reply.elements[1]))};
}

std::string_view info_field(std::string_view info, std::string_view name) {
  const std::size_t line = info.find(fmt::format("\n{}:", name));
  if (line == std::string_view::npos) return {};
  info.remove_prefix(line + name.size() + 2);
  return info.substr(0, info.find('\r'));
}

Task<Result<std::unique_ptr<Connection>>> log_in(Server server, bool uses_tls,
                                                 std::string_view username,
                                                 std::string_view password, Instant deadline) {
  auto connection = co_await Connection::open(server, uses_tls, deadline);
  if (!connection) co_return connection;
  // Any answer will do, even a demand for the password.
  const std::string ping = command({"PING"});
  if (const auto pong = co_await (*connection)->send(ping, deadline); !pong) {
    Error error = pong.error();
    if (http::steady_now() < deadline) error.message += uses_tls ? kCertificateHint : kTlsHint;
    co_return error;
  }
  if (username.empty() && password.empty()) co_return connection;
  const std::string auth =
      username.empty() ? command({"AUTH", password}) : command({"AUTH", username, password});
  const auto reply = co_await (*connection)->expect(auth, "the password", deadline);
  if (!reply) co_return reply.error();
  co_return connection;
}

}  // namespace

Task<Result<Primary>> Locator::find(std::string key, Instant deadline) {
  for (std::size_t untried = servers_.size();;) {
    Result<Primary> primary = co_await find_through(servers_.front(), key, deadline);
    if (primary) co_return primary;
    std::ranges::rotate(servers_, servers_.begin() + 1);
    if (--untried == 0 || http::steady_now() >= deadline) co_return primary;
  }
}

Task<Result<Primary>> Locator::find_through(Server first, const std::string& key,
                                            Instant deadline) {
  Result<Server> server = first;
  if (!settings_.service_name.empty()) server = co_await ask_sentinel(first, deadline);
  if (!server) co_return server.error();
  Result<Primary> primary = co_await enter(*server, deadline);
  if (!primary || !primary->is_cluster) co_return primary;

  const Result<Server> owner = co_await ask_cluster(*primary->connection, *server, key, deadline);
  if (!owner) co_return owner.error();
  if (*owner == *server) co_return primary;
  co_return co_await enter(*owner, deadline);
}

Task<Result<Server>> Locator::ask_sentinel(Server sentinel, Instant deadline) const {
  const auto connection =
      co_await log_in(sentinel, settings_.uses_tls, "", settings_.sentinel_password, deadline);
  if (!connection) co_return connection.error();
  const std::string ask = command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", settings_.service_name});
  const auto reply = co_await (*connection)->expect(ask, "to name the primary", deadline);
  if (!reply) co_return reply.error();
  if (const std::optional<Server> primary = server_in(*reply)) co_return *primary;
  co_return (*connection)->failure("watches no service named " + settings_.service_name);
}

Task<Result<Server>> Locator::ask_cluster(Connection& connection, Server asked,
                                          const std::string& key, Instant deadline) {
  const std::string ask_slot = command({"CLUSTER", "KEYSLOT", key});
  const auto slot = co_await connection.expect(ask_slot, "CLUSTER KEYSLOT", deadline);
  if (!slot) co_return slot.error();
  const std::string ask_ranges = command({"CLUSTER", "SLOTS"});
  const auto ranges = co_await connection.expect(ask_ranges, "CLUSTER SLOTS", deadline);
  if (!ranges) co_return ranges.error();

  Result<Server> owner = connection.failure("is in a cluster that has slots with no primary");
  servers_ = {asked};
  const auto remember = [this](const Server& server) {
    if (std::ranges::count(servers_, server) == 0) servers_.push_back(server);
  };
  for (const Reply& range : ranges->elements) {  // First slot, last slot, primary, replicas.
    for (std::size_t i = 2; i < range.elements.size(); ++i) {
      Server server = server_in(range.elements[i]).value_or(asked);
      if (server.host.empty()) server.host = asked.host;
      remember(server);
      if (i == 2 && number_in(range.elements[0]) <= number_in(*slot) &&
          number_in(*slot) <= number_in(range.elements[1])) {
        owner = server;
      }
    }
  }
  std::ranges::for_each(settings_.servers, remember);
  co_return owner;
}

Task<Result<Primary>> Locator::enter(Server server, Instant deadline) const {
  auto opened =
      co_await log_in(server, settings_.uses_tls, settings_.username, settings_.password, deadline);
  if (!opened) co_return opened.error();
  Connection& connection = **opened;
  // This also shows whether a password is wanted.
  const std::string select = settings_.database == 0
                                 ? command({"PING"})
                                 : command({"SELECT", std::to_string(settings_.database)});
  const auto selected = co_await connection.expect(select, "the connection", deadline);
  if (!selected) co_return selected.error();

  // A server that hides INFO is taken on trust.
  const std::string ask = command({"INFO"});
  const auto info = co_await connection.send(ask, deadline);
  if (!info) co_return info.error();
  if (!info_field(info->text, "sentinel_masters").empty()) {
    co_return connection.failure("is a sentinel. Name it in redis_sentinel_nodes");
  }
  if (const auto policy = info_field(info->text, "maxmemory_policy");
      policy.starts_with("allkeys")) {
    co_return connection.failure(fmt::format(
        "may evict weir's counters: its maxmemory-policy is {}. Set it to noeviction", policy));
  }
  co_return Primary{std::move(*opened), std::string{info_field(info->text, "run_id")},
                    info_field(info->text, "cluster_enabled") == "1"};
}

}  // namespace weir::redis
