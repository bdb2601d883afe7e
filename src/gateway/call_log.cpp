#include "gateway/call_log.h"

#include "core/log.h"
#include "gateway/forwarded_headers.h"
#include "http/instant.h"
#include "http/reactor.h"
#include "protocols/errors.h"

namespace weir {
namespace {

using LogFields = std::vector<log::Field>;

// What one loop has written.
struct LogBudget {
  static constexpr int kFailuresPerSecond = 20;

  bool admits_failure() {
    const auto now = std::chrono::floor<std::chrono::seconds>(http::steady_now());
    if (std::exchange(second, now) != now) failures = 0;
    return ++failures <= kFailuresPerSecond;
  }

  http::Instant second;
  std::int64_t failures = 0;
  std::int64_t skipped = 0;
};

LogBudget& log_budget() { return http::Reactor::current().local<LogBudget>(); }

void write_about(const LoggedCall& call, log::Level level, std::string_view message,
                 const LogFields& more) {
  std::int64_t& skipped = log_budget().skipped;
  if (!log::has_room()) {
    ++skipped;
    return;
  }
  LogFields fields{{"request_id", call.request_id},
                   {"trace_id", trace_id_of(call.exchange.headers())},
                   {"key_hash", call.key_hash},
                   {"elapsed_ms", call.elapsed / std::chrono::milliseconds{1}}};
  fields.insert(fields.end(), more.begin(), more.end());
  if (skipped > 0) fields.push_back({"skipped", std::exchange(skipped, 0)});
  log::write(level, message, fields);
}

LogFields fields_of(const Relay& relay) {
  const DeploymentConfig& deployment = *relay.target().deployment;
  LogFields fields{{"model", relay.target().name}, {"deployment", deployment.id}};
  const std::optional<Error>& error = relay.error();
  if (error) fields.push_back({"code", code_of(error->cause)});
  if (const int status = relay.provider_status(); status != 0) {
    fields.push_back({"provider_status", status});
  } else if (error) {
    fields.push_back({"error", error->message});  // With no answer, it has nothing to quote.
  }
  return fields;
}

}  // namespace

CallEnd end_of(const Relay& relay) {
  if (relay.outcome() == Outcome::success) return CallEnd::success;
  if (relay.outcome() == Outcome::caller_left) return CallEnd::caller_left;
  const Trouble trouble = relay.trouble();
  const bool is_callers_fault = relay.provider_status() / 100 == 4 &&
                                (trouble == Trouble::none || trouble >= Trouble::context_window);
  return is_callers_fault ? CallEnd::rejected : CallEnd::failed;
}

void log_failed_attempt(const LoggedCall& call, const Relay& relay, Trouble trouble) {
  if (!log_budget().admits_failure()) {
    ++log_budget().skipped;
    return;
  }
  LogFields fields = fields_of(relay);
  fields.push_back({"trouble", name_of(trouble)});
  write_about(call, log::Level::warning, "an attempt failed", fields);
}

void log_end(const LoggedCall& call, const Relay& last) {
  LogFields fields = fields_of(last);
  fields.push_back({"outcome", name_of(end_of(last))});
  if (const auto& usage = last.response().usage()) {
    fields.insert(fields.end(), {{"input_tokens", usage->input}, {"output_tokens", usage->output}});
  }
  write_about(call, log::Level::info, "a call ended", fields);
}

void log_refusal(const LoggedCall& call, Cause cause) {
  write_about(call, log::Level::info, "a call was refused",
              {{"code", code_of(cause)}, {"status", status_of(cause)}});
}

}  // namespace weir
