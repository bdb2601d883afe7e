#include "counters/shard_link.h"

#include "core/request_id.h"

namespace weir {
namespace {

constexpr Micros kResendPause = std::chrono::milliseconds{20};
constexpr int kAttemptsPerTimeout = 3;

}  // namespace

ShardLink::ShardLink(const redis::Settings& settings, std::string key)
    : locator_{settings},
      key_{std::move(key)},
      timeout_{settings.timeout},
      sender_{.node = operations::short_id(random_number())} {}

Task<Result<>> ShardLink::connect_by(http::Instant deadline) {
  primary_ = {};
  Result<redis::Primary> found = co_await locator_.find(key_, deadline);
  if (!found) co_return found.error();
  const std::string load = redis::command({"SCRIPT", "LOAD", operations::script()});
  const auto loaded = co_await found->connection->expect(load, "weir's script", deadline);
  if (!loaded) co_return loaded.error();
  primary_ = std::move(*found);
  script_id_ = loaded->text;
  co_return Result<>{};
}

Task<Result<std::string>> ShardLink::run(std::string_view batch, operations::Intent intent,
                                         std::int64_t config) {
  if (intent == operations::Intent::joining) sender_.holder = operations::short_id(random_number());
  ++sender_.number;
  sender_.intent = intent;
  sender_.config = config;
  const std::string head = operations::encode(sender_);
  const std::string joined_run = primary_.run_id;
  const http::Instant deadline = http::from_now(timeout_);

  Result<std::string> reply = co_await attempt(head, batch);
  while (!reply && reply.error().cause != Cause::conflict && http::steady_now() < deadline) {
    co_await sleep_for(kResendPause);
    if (const Result<> connected = co_await connect_by(deadline); !connected) {
      // A last try that only ran out of time must not hide what Redis said.
      if (http::steady_now() < deadline) reply = connected.error();
    } else if (primary_.run_id != joined_run) {
      reply = Error{Cause::conflict, "it has restarted or failed over"};
    } else {
      reply = co_await attempt(head, batch);
    }
  }
  co_return reply;
}

Task<Result<std::string>> ShardLink::attempt(std::string_view head, std::string_view batch) {
  redis::Connection& connection = *primary_.connection;
  std::string call = redis::command({"EVALSHA", script_id_, "1", key_, head, batch});
  // A long batch must have the time to run.
  const Micros patience = timeout_ / kAttemptsPerTimeout + Micros{batch.size()};
  Result<redis::Reply> reply = co_await connection.send(std::move(call), http::from_now(patience));
  if (!reply) co_return reply.error();
  if (!reply->is_error) co_return std::move(reply->text);
  if (reply->text.starts_with("LOST ")) co_return Error{Cause::conflict, reply->text.substr(5)};
  co_return connection.failure("answered " + reply->text);
}

}  // namespace weir
