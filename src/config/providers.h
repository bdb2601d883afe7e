#pragma once

#include <string_view>
#include <vector>

namespace weir {

// How to call one kind of upstream with OpenAI's chat protocol.
struct Provider {
  std::string_view name;           // LiteLLM's prefix, as in "openai/gpt-4o".
  std::string_view default_base;   // Empty: api_base is required.
  std::string_view key_variable;   // Where the key is when the config gives none.
  std::string_view base_variable;  // Where api_base is when the config gives none.
  std::string_view chat_path = "/chat/completions";  // May hold {model} and {api_version}.
  std::string_view auth_header = "authorization";
  std::string_view auth_prefix = "Bearer ";   // Before the key.
  std::string_view cap_field = "max_tokens";  // The output cap that it obeys.
  std::string_view price_id;  // Its id in the price list. Empty: it has no list prices.
  bool needs_key = true;      // Unless api_base replaces a default_base.
};

// Null if weir cannot call it. "demo" is the built-in model, which has no address.
const Provider* find_provider(std::string_view name);
std::vector<std::string_view> provider_names();

}  // namespace weir
