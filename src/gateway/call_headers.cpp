#include "gateway/call_headers.h"

#include "core/text.h"
#include "protocols/request.h"

namespace weir {
namespace {

// The first of these headers that is present.
Result<std::string_view> read_name(const http::Headers& headers,
                                   std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::string_view value = headers[name];
    if (value.size() > kNameBytesMax) return invalid(name, "is longer than 256 bytes.");
    if (!value.empty()) return value;
  }
  return std::string_view{};
}

}  // namespace

Result<CallHeaders> read_call_headers(const http::Headers& headers,
                                      std::string_view customer_header) {
  CallHeaders read;
  if (const std::string_view text = headers["x-priority"]; !text.empty()) {
    const std::optional<Priority> priority = parse_priority(text);
    if (!priority) return invalid("x-priority", "must be LOW, NORMAL or CRITICAL.");
    read.priority = *priority;
  }
  const auto session = read_name(headers, {"x-session-id", "x-litellm-session-id",
                                           "x-claude-code-session-id", "session-id", "session_id"});
  const auto agent = read_name(headers, {"x-claude-code-agent-id", "x-openai-subagent"});
  const auto customer =
      read_name(headers, {"x-litellm-customer-id", "x-litellm-end-user-id", customer_header});
  const auto idempotency_key = read_name(headers, {"idempotency-key"});
  for (const auto* name : {&session, &agent, &customer, &idempotency_key}) {
    if (!*name) return name->error();
  }
  if (!session->empty()) read.session = valid_utf8(*session);
  if (!agent->empty()) read.agent = valid_utf8(*agent);
  if (!customer->empty()) read.customer = valid_utf8(*customer);
  // The IETF draft quotes the key and Stripe does not.
  std::string_view key = *idempotency_key;
  if (key.size() > 2 && key.front() == '"' && key.back() == '"')
    key = key.substr(1, key.size() - 2);
  read.idempotency_key = key;
  return read;
}

}  // namespace weir
