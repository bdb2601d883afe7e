#include "config/providers.h"

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr std::string_view kNewCap = "max_completion_tokens";
constexpr std::string_view kV1Chat = "/v1/chat/completions";

constexpr auto kProviders = std::to_array<Provider>({
    {.name = "openai",
     .default_base = "https://api.openai.com/v1",
     .key_variable = "OPENAI_API_KEY",
     .base_variable = "OPENAI_API_BASE",
     .cap_field = kNewCap,
     .price_id = "openai"},
    {.name = "azure",
     .key_variable = "AZURE_API_KEY",
     .base_variable = "AZURE_API_BASE",
     .chat_path = "/openai/deployments/{model}/chat/completions?api-version={api_version}",
     .auth_header = "api-key",
     .auth_prefix = "",
     .cap_field = kNewCap,
     .price_id = "azure"},
    {.name = "anthropic",
     .default_base = "https://api.anthropic.com",
     .key_variable = "ANTHROPIC_API_KEY",
     .base_variable = "ANTHROPIC_API_BASE",
     .chat_path = kV1Chat,
     .price_id = "anthropic"},
    {.name = "gemini",
     .default_base = "https://generativelanguage.googleapis.com/v1beta",
     .key_variable = "GEMINI_API_KEY",
     .base_variable = "GEMINI_API_BASE",
     .chat_path = "/v1beta/openai/chat/completions",
     .price_id = "google"},
    {.name = "deepseek",
     .default_base = "https://api.deepseek.com",
     .key_variable = "DEEPSEEK_API_KEY",
     .base_variable = "DEEPSEEK_API_BASE",
     .price_id = "deepseek"},
    {.name = "groq",
     .default_base = "https://api.groq.com/openai/v1",
     .key_variable = "GROQ_API_KEY",
     .base_variable = "GROQ_API_BASE",
     .cap_field = kNewCap,
     .price_id = "groq"},
    {.name = "openrouter",
     .default_base = "https://openrouter.ai/api/v1",
     .key_variable = "OPENROUTER_API_KEY",
     .base_variable = "OPENROUTER_API_BASE",
     .price_id = "openrouter"},
    {.name = "mistral",
     .default_base = "https://api.mistral.ai/v1",
     .key_variable = "MISTRAL_API_KEY",
     .base_variable = "MISTRAL_API_BASE",
     .price_id = "mistral"},
    {.name = "xai",
     .default_base = "https://api.x.ai/v1",
     .key_variable = "XAI_API_KEY",
     .base_variable = "XAI_API_BASE",
     .price_id = "x-ai"},
    {.name = "together_ai",
     .default_base = "https://api.together.xyz/v1",
     .key_variable = "TOGETHERAI_API_KEY",
     .base_variable = "TOGETHER_AI_API_BASE",
     .price_id = "together"},
    {.name = "fireworks_ai",
     .default_base = "https://api.fireworks.ai/inference/v1",
     .key_variable = "FIREWORKS_AI_API_KEY",
     .base_variable = "FIREWORKS_API_BASE",
     .price_id = "fireworks"},
    {.name = "cerebras",
     .default_base = "https://api.cerebras.ai/v1",
     .key_variable = "CEREBRAS_API_KEY",
     .base_variable = "CEREBRAS_API_BASE",
     .cap_field = kNewCap,
     .price_id = "cerebras"},
    {.name = "hosted_vllm",
     .key_variable = "HOSTED_VLLM_API_KEY",
     .base_variable = "HOSTED_VLLM_API_BASE",
     .needs_key = false},
    {.name = "openai_like",
     .key_variable = "OPENAI_LIKE_API_KEY",
     .base_variable = "OPENAI_LIKE_API_BASE",
     .needs_key = false},
    {.name = "ollama",
     .default_base = "http://localhost:11434",
     .key_variable = "OLLAMA_API_KEY",
     .base_variable = "OLLAMA_API_BASE",
     .chat_path = kV1Chat,
     .needs_key = false},
    {.name = "ollama_chat",
     .default_base = "http://localhost:11434",
     .key_variable = "OLLAMA_API_KEY",
     .base_variable = "OLLAMA_API_BASE",
     .chat_path = kV1Chat,
     .needs_key = false},
    {.name = "llamafile",
     .default_base = "http://127.0.0.1:8080/v1",
     .key_variable = "LLAMAFILE_API_KEY",
     .base_variable = "LLAMAFILE_API_BASE",
     .needs_key = false},
    {.name = "lm_studio",
     .default_base = "http://localhost:1234/v1",
     .key_variable = "LM_STUDIO_API_KEY",
     .base_variable = "LM_STUDIO_API_BASE",
     .needs_key = false},
    {.name = "demo", .needs_key = false},
});

}  // namespace

const Provider* find_provider(std::string_view name) {
  const auto* found = std::ranges::find(kProviders, name, &Provider::name);
  return found == kProviders.end() ? nullptr : found;
}

std::vector<std::string_view> provider_names() {
  std::vector<std::string_view> names(kProviders.size());
  std::ranges::transform(kProviders, names.begin(), &Provider::name);
  return names;
}

}  // namespace weir
