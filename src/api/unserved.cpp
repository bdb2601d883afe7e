#include <array>

#include "api/routes.h"

namespace weir::api {
namespace {

struct Unserved {
  std::string_view path;  // Without /v1. It stands for all below it too.
  std::string_view feature;
};

constexpr auto kUnserved = std::to_array<Unserved>({
    {"/assistants", "assistants"},
    {"/audio", "audio"},
    {"/batches", "batches"},
    {"/chat/completions", "stored completions"},
    {"/containers", "containers"},
    {"/conversations", "conversations"},
    {"/evals", "evals"},
    {"/files", "files"},
    {"/fine_tuning", "fine-tuning"},
    {"/images", "images"},
    {"/messages/batches", "batches"},
    {"/moderations", "moderations"},
    {"/ocr", "OCR"},
    {"/realtime", "the realtime API"},
    {"/rerank", "reranking"},
    {"/search", "search"},
    {"/threads", "assistants"},
    {"/uploads", "uploads"},
    {"/v2/rerank", "reranking"},
    {"/vector_stores", "vector stores"},
    {"/videos", "videos"},

    {"/anthropic", "pass-through to a provider"},
    {"/azure", "pass-through to a provider"},
    {"/bedrock", "pass-through to a provider"},
    {"/cohere", "pass-through to a provider"},
    {"/engines", "models named in the path"},
    {"/gemini", "pass-through to a provider"},
    {"/openai", "pass-through to a provider"},
    {"/vertex_ai", "pass-through to a provider"},

    {"/agents", "agents"},
    {"/cache", "response caching"},
    {"/config", "editing the config through the API"},
    {"/credentials", "stored credentials"},
    {"/customer/daily", "daily activity reports"},
    {"/global", "global spend reports"},
    {"/guardrails", "guardrails"},
    {"/health/backlog", "the backlog report"},
    {"/health/history", "model health checks"},
    {"/health/latest", "model health checks"},
    {"/health/license", "licence checks"},
    {"/health/services", "callback health checks"},
    {"/health/test_connection", "model health checks"},
    {"/invitation", "invitations"},
    {"/key/health", "callback health checks"},
    {"/key/service-account", "service accounts"},
    {"/mcp", "MCP"},
    {"/model/delete", "editing models through the API"},
    {"/model/new", "editing models through the API"},
    {"/model/update", "editing models through the API"},
    {"/model_group", "model group reports"},
    {"/organization", "organizations"},
    {"/policies", "policies"},
    {"/project", "projects"},
    {"/prompts", "prompt management"},
    {"/scim", "SCIM"},
    {"/spend/calculate", "cost estimates"},
    {"/spend/tags", "spend by tag"},
    {"/sso", "single sign-on"},
    {"/tag", "tag management"},
    {"/team/daily", "daily activity reports"},
    {"/team/member_update", "changes to a team member's role or budget"},
    {"/user/daily", "daily activity reports"},
    {"/utils", "LiteLLM's utilities"},
});

}  // namespace

std::string_view unserved_feature(std::string_view path) {
  if (path.starts_with("/v1/")) path.remove_prefix(std::string_view{"/v1"}.size());
  for (const auto& [root, feature] : kUnserved) {
    if (path.starts_with(root) && (path == root || path[root.size()] == '/')) return feature;
  }
  return {};
}

}  // namespace weir::api
