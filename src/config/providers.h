#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"

namespace weir {

// How to call one kind of upstream.
struct Provider {
  std::string_view name;                  // LiteLLM's prefix, as in "openai/gpt-4o".
  std::string_view default_base;          // Empty: api_base is required.
  std::string_view key_variable;          // Where the key is when the config gives none.
  std::string_view base_variable;         // Where api_base is when the config gives none.
  ProtocolSet protocols{Protocol::chat};  // Unless the deployment declares its own.
  // After api_base. {route} is the protocol's own; {model} and {api_version} are filled in too.
  std::string_view path = "{route}";
  std::string_view responses_path;  // These two, where they differ from `path`.
  std::string_view messages_path;
  std::string_view auth_header = "authorization";
  std::string_view auth_prefix = "Bearer ";   // Before the key.
  std::string_view messages_auth_header;      // For the bare key, where that protocol differs.
  std::string_view cap_field = "max_tokens";  // The output cap that it obeys in chat calls.
  std::string_view price_id;  // Its id in the price list. Empty: it has no list prices.
  // Members that it refuses in OpenAI's protocols, with spaces between, for drop_params.
  std::string_view refused_params;
  bool takes_cache_key = false;  // OpenAI's prompt_cache_key.
  bool needs_key = true;         // At default_base. Any other address may do without.
};

// Null if weir cannot call it. "demo" is the built-in model, which has no address.
const Provider* find_provider(std::string_view name);
std::vector<std::string_view> provider_names();

// OpenAI's o-series, and GPT-5 and later, which refuse max_tokens and sampling settings.
bool is_reasoning_model(std::string_view model);
// What drop_params leaves out of a call to this model in one of OpenAI's protocols.
std::vector<std::string> refused_params(const Provider& provider, std::string_view model);

}  // namespace weir
