#include "gateway/forwarded_headers.h"

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr auto kToResponses = std::to_array<std::string_view>(
    {"openai-beta", "session-id", "session_id", "thread-id", "thread_id", "x-openai-subagent"});
constexpr auto kFromProvider = std::to_array<std::string_view>(
    {"openai-model", "x-codex-turn-state", "x-models-etag", "x-reasoning-included"});
constexpr auto kRetryHints =
    std::to_array<std::string_view>({"retry-after", "retry-after-ms", "x-should-retry"});

bool goes_upstream(Protocol protocol, std::string_view name) {
  if (protocol == Protocol::messages) return name.starts_with("anthropic-");
  return protocol == Protocol::responses &&
         (name.starts_with("x-codex-") || std::ranges::count(kToResponses, name) > 0);
}

void add_trace_context(http::HeaderLines& headers, const http::Headers& caller) {
  headers.add("traceparent", caller["traceparent"]);
  for (const auto& [name, value] : caller.all) {
    if (name == "tracestate") headers.add(name, value);
  }
}

}  // namespace

std::string_view trace_id_of(const http::Headers& caller) {
  // Version, trace, parent and flags. A later version may add more after another dash.
  constexpr std::string_view kForm = "00-00000000000000000000000000000000-0000000000000000-00";
  const std::string_view given = caller["traceparent"];
  if (given.size() < kForm.size() || given.starts_with("ff")) return {};
  if (given.size() > kForm.size() && (given.starts_with("00") || given[kForm.size()] != '-'))
    return {};
  const auto fits = [](char form, char letter) {
    if (form == '-') return letter == '-';
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
  };
  if (!std::ranges::equal(kForm, given.substr(0, kForm.size()), fits)) return {};
  const std::string_view trace = given.substr(3, 32);
  const bool has_zero_id =
      trace == kForm.substr(3, 32) || given.substr(36, 16) == kForm.substr(36, 16);
  return has_zero_id ? std::string_view{} : trace;
}

http::HeaderLines headers_for_provider(const Target& target, Protocol protocol,
                                       const http::Headers& caller) {
  const DeploymentConfig& deployment = *target.deployment;
  http::HeaderLines headers = target.door(protocol).headers;
  for (const auto& [name, value] : caller.all) {
    // Betas add up; of any other header, the operator's stands.
    if (goes_upstream(protocol, name) &&
        (name.ends_with("-beta") || !deployment.sets_header(name))) {
      headers.add(name, value);
    }
  }
  if (!trace_id_of(caller).empty() && !deployment.sets_header("traceparent")) {
    add_trace_context(headers, caller);
  }
  constexpr std::string_view kVersion = "anthropic-version";
  if (protocol == Protocol::messages && caller[kVersion].empty() &&
      !deployment.sets_header(kVersion)) {
    headers.add(kVersion, kAnthropicVersion);
  }
  return headers;
}

void add_provider_headers(http::HeaderLines& headers, const http::Headers& provider, bool failed) {
  for (const auto& [name, value] : provider.all) {
    if (std::ranges::count(kFromProvider, name) > 0 ||
        (failed && std::ranges::count(kRetryHints, name) > 0)) {
      headers.add(name, value);
    }
  }
}

}  // namespace weir
