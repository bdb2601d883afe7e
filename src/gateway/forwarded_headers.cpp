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

}  // namespace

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
