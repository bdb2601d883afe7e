#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/controls.h"
#include "core/time.h"
#include "core/units.h"
#include "protocols/request.h"

namespace weir {

// What a deployment and a caller's controls change in a request before it is priced.
struct RewriteRules {
  // Members to add where the caller set none, each a name and its JSON text.
  std::span<const std::pair<std::string, std::string>> defaults;
  std::span<const std::string> dropped;  // Members that the provider would refuse.
  std::string_view chat_cap_field;
  Controls controls;
  bool provider_takes_cache_key = false;  // OpenAI's prompt_cache_key.
  OwnerId key = kNobody;                  // Whose earlier prompts make a prefix a repeated one.
  Time now;                           // A prefix seen longer ago than a cache lasts is a new one.
  std::int64_t model_max_output = 0;  // A cap above it is never added. 0: unknown.

  [[nodiscard]] bool empty() const;
};

struct Rewritten {
  std::string body;  // Padded.
  Request request;   // Points into `body`.

  // What acted, for the response's headers.
  std::optional<std::int64_t> output_cap;
  std::int64_t trimmed_messages = 0;
  std::int64_t trimmed_tokens = 0;
  std::string_view caching;  // "markers", "key" or empty.

  // If not empty, the new body needs this added to the call's anthropic-beta header.
  std::string_view anthropic_beta;
};

// Null if the rules change nothing. Thread-safe; it counts tokens when it trims.
Result<std::unique_ptr<Rewritten>> rewrite(const Request& request, const ModelTraits& model,
                                           const RewriteRules& rules);

}  // namespace weir
