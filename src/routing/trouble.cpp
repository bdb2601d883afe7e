#include "routing/trouble.h"

#include <algorithm>
#include <initializer_list>

namespace weir {

Trouble trouble_of(int status, std::string_view body) {
  const auto mentions = [body](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [body](auto phrase) { return body.find(phrase) != std::string_view::npos; });
  };
  // OpenRouter's moderation and OpenAI's bound on one call fault the prompt, not the deployment.
  if (status == 403 && mentions({R"("flagged_input")"})) return Trouble::content_policy;
  if (status == 429 && mentions({R"("Request too large)"})) return Trouble::context_window;
  if (status == 404 && mentions({R"("DeploymentNotFound")"})) return Trouble::failed;  // Azure.
  if ((status >= 401 && status <= 403) || status == 407) return Trouble::account;
  if (status == 429) {
    return mentions({"insufficient_quota", "enforced_spend_limit_reached"}) ? Trouble::account
                                                                            : Trouble::throttled;
  }
  if (status < 400 || status == 408 || status >= 500) return Trouble::failed;
  // These quote a name that the caller chose, which must not pass for the provider's own words.
  if (mentions({"Extra inputs are not permitted", "unknown_parameter"})) return Trouble::none;
  // Anthropic, Gemini and xAI say these with a 400, OpenAI and OpenRouter after a 200.
  if (mentions({R"("Your credit balance is too low)", R"("You have reached your specified )",
                R"("API_KEY_INVALID")", R"("Incorrect API key provided)",
                R"("code":"insufficient_quota")", R"("code":402)"})) {
    return Trouble::account;
  }
  if (mentions({"context_length_exceeded", "maximum context length", "prompt is too long",
                "exceed context limit", "exceed_context_size_error",
                "exceeds the maximum number of tokens"})) {
    return Trouble::context_window;
  }
  return mentions({"content_policy_violation", "content_filter"}) ? Trouble::content_policy
                                                                  : Trouble::none;
}

}  // namespace weir
