#include "config/providers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr std::string_view kNewCap = "max_completion_tokens";
constexpr std::string_view kUnderV1 = "/v1{route}";

using enum Protocol;
constexpr ProtocolSet kOpenAiProtocols{chat, completions, embeddings, responses};

constexpr auto kProviders = std::to_array<Provider>({
    {.name = "openai",
     .default_base = "https://api.openai.com/v1",
     .key_variable = "OPENAI_API_KEY",
     .base_variable = "OPENAI_API_BASE",
     .protocols = kOpenAiProtocols,
     .cap_field = kNewCap,
     .price_id = "openai",
     .refused_params = "thinking top_k",
     .takes_cache_key = true},
    {.name = "azure",
     .key_variable = "AZURE_API_KEY",
     .base_variable = "AZURE_API_BASE",
     .protocols = kOpenAiProtocols,
     .path = "/openai/deployments/{model}{route}?api-version={api_version}",
     .responses_path = "/openai/v1{route}",
     .auth_header = "api-key",
     .auth_prefix = "",
     .cap_field = kNewCap,
     .price_id = "azure",
     .refused_params = "thinking top_k",
     .takes_cache_key = true},
    {.name = "anthropic",
     .default_base = "https://api.anthropic.com",
     .key_variable = "ANTHROPIC_API_KEY",
     .base_variable = "ANTHROPIC_API_BASE",
     .protocols = {chat, messages},
     .path = kUnderV1,
     .messages_auth_header = "x-api-key",
     .price_id = "anthropic"},
    {.name = "gemini",
     .default_base = "https://generativelanguage.googleapis.com/v1beta",
     .key_variable = "GEMINI_API_KEY",
     .base_variable = "GEMINI_API_BASE",
     .protocols = {chat, embeddings},
     .path = "/v1beta/openai{route}",
     .price_id = "google",
     .refused_params = "frequency_penalty logit_bias logprobs metadata prompt_cache_key seed store "
                       "thinking top_k top_logprobs"},
    {.name = "deepseek",
     .default_base = "https://api.deepseek.com",
     .key_variable = "DEEPSEEK_API_KEY",
     .base_variable = "DEEPSEEK_API_BASE",
     .protocols = {chat, messages},
     .messages_path = "/anthropic/v1{route}",
     .messages_auth_header = "x-api-key",
     .price_id = "deepseek"},
    {.name = "groq",
     .default_base = "https://api.groq.com/openai/v1",
     .key_variable = "GROQ_API_KEY",
     .base_variable = "GROQ_API_BASE",
     .protocols = {chat, responses},
     .cap_field = kNewCap,
     .price_id = "groq",
     .refused_params = "logit_bias logprobs prompt_cache_key thinking top_k top_logprobs"},
    {.name = "openrouter",
     .default_base = "https://openrouter.ai/api/v1",
     .key_variable = "OPENROUTER_API_KEY",
     .base_variable = "OPENROUTER_API_BASE",
     .protocols = kEveryProtocol,
     .price_id = "openrouter"},
    {.name = "mistral",
     .default_base = "https://api.mistral.ai/v1",
     .key_variable = "MISTRAL_API_KEY",
     .base_variable = "MISTRAL_API_BASE",
     .protocols = {chat, embeddings},
     .price_id = "mistral"},
    {.name = "xai",
     .default_base = "https://api.x.ai/v1",
     .key_variable = "XAI_API_KEY",
     .base_variable = "XAI_API_BASE",
     .protocols = {chat, responses},
     .price_id = "x-ai"},
    {.name = "together_ai",
     .default_base = "https://api.together.xyz/v1",
     .key_variable = "TOGETHERAI_API_KEY",
     .base_variable = "TOGETHER_AI_API_BASE",
     .protocols = {chat, completions, embeddings},
     .price_id = "together"},
    {.name = "fireworks_ai",
     .default_base = "https://api.fireworks.ai/inference/v1",
     .key_variable = "FIREWORKS_AI_API_KEY",
     .base_variable = "FIREWORKS_API_BASE",
     .protocols = kOpenAiProtocols,
     .price_id = "fireworks"},
    {.name = "cerebras",
     .default_base = "https://api.cerebras.ai/v1",
     .key_variable = "CEREBRAS_API_KEY",
     .base_variable = "CEREBRAS_API_BASE",
     .protocols = {chat, completions},
     .cap_field = kNewCap,
     .price_id = "cerebras"},
    {.name = "hosted_vllm",
     .key_variable = "HOSTED_VLLM_API_KEY",
     .base_variable = "HOSTED_VLLM_API_BASE",
     .protocols = kEveryProtocol,
     .needs_key = false},
    {.name = "openai_like",
     .key_variable = "OPENAI_LIKE_API_KEY",
     .base_variable = "OPENAI_LIKE_API_BASE",
     .protocols = kOpenAiProtocols,
     .needs_key = false},
    {.name = "ollama",
     .default_base = "http://localhost:11434",
     .key_variable = "OLLAMA_API_KEY",
     .base_variable = "OLLAMA_API_BASE",
     .protocols = kEveryProtocol,
     .path = kUnderV1,
     .needs_key = false},
    {.name = "ollama_chat",
     .default_base = "http://localhost:11434",
     .key_variable = "OLLAMA_API_KEY",
     .base_variable = "OLLAMA_API_BASE",
     .protocols = kEveryProtocol,
     .path = kUnderV1,
     .needs_key = false},
    {.name = "llamafile",
     .default_base = "http://127.0.0.1:8080/v1",
     .key_variable = "LLAMAFILE_API_KEY",
     .base_variable = "LLAMAFILE_API_BASE",
     .protocols = {chat, completions, embeddings},
     .needs_key = false},
    {.name = "llama_cpp",
     .default_base = "http://127.0.0.1:8080/v1",
     .key_variable = "LLAMA_CPP_API_KEY",
     .base_variable = "LLAMA_CPP_API_BASE",
     .protocols = kEveryProtocol,
     .needs_key = false},
    {.name = "lm_studio",
     .default_base = "http://localhost:1234/v1",
     .key_variable = "LM_STUDIO_API_KEY",
     .base_variable = "LM_STUDIO_API_BASE",
     .protocols = kEveryProtocol,
     .needs_key = false},
    {.name = "demo", .needs_key = false},
});

}  // namespace

const Provider* find_provider(std::string_view name) {
  const auto* found = std::ranges::find(kProviders, name, &Provider::name);
  return found == kProviders.end() ? nullptr : found;
}

bool is_reasoning_model(std::string_view model) {
  if (model.size() > 1 && model[0] == 'o') return absl::ascii_isdigit(model[1]);
  return model.starts_with("gpt-") && model.size() > 4 && model[4] >= '5' && model[4] <= '9';
}

std::vector<std::string> refused_params(const Provider& provider, std::string_view model) {
  std::string names{provider.refused_params};
  if (is_reasoning_model(model)) {
    names +=
        " frequency_penalty logit_bias logprobs presence_penalty temperature top_logprobs top_p";
  } else if (model.starts_with("gpt-4") || model.starts_with("gpt-3")) {
    names += " reasoning reasoning_effort verbosity";
  }
  return absl::StrSplit(names, ' ', absl::SkipEmpty{});
}

std::vector<std::string_view> provider_names() {
  std::vector<std::string_view> names(kProviders.size());
  std::ranges::transform(kProviders, names.begin(), &Provider::name);
  return names;
}

}  // namespace weir
