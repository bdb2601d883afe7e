#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "config/sections.h"
#include "core/json.h"

namespace weir::config {
namespace {

// Members of a request that litellm_params may give a default for. extra_body takes any other.
constexpr auto kBodyParams = std::to_array<std::string_view>({"dimensions",
                                                              "frequency_penalty",
                                                              "max_completion_tokens",
                                                              "max_output_tokens",
                                                              "max_tokens",
                                                              "output_config",
                                                              "parallel_tool_calls",
                                                              "presence_penalty",
                                                              "reasoning",
                                                              "reasoning_effort",
                                                              "response_format",
                                                              "seed",
                                                              "service_tier",
                                                              "stop",
                                                              "store",
                                                              "temperature",
                                                              "thinking",
                                                              "top_k",
                                                              "top_p",
                                                              "verbosity",
                                                              "web_search_options"});

// Weir frames each request itself, and must be able to read the response.
constexpr auto kOwnHeaders = std::to_array<std::string_view>(
    {"accept-encoding", "connection", "content-length", "content-type", "expect", "host",
     "transfer-encoding", "upgrade"});

// A call cannot be metered without these.
constexpr auto kKeptParams =
    std::to_array<std::string_view>({"input", "messages", "model", "prompt", "stream"});

// In the other members that weir knows, "200" can only be meant as a number.
bool may_hold_free_text(std::string_view name) {
  return name == "stop" || name == "response_format" || std::ranges::count(kBodyParams, name) == 0;
}

void add_default(const Setting& setting, DeploymentConfig& deployment) {
  const std::string& name = setting.node().key;
  if (std::ranges::count(kKeptParams, name) > 0) setting.error("cannot be given a default");
  std::erase_if(deployment.body_defaults, [&](const auto& member) { return member.first == name; });
  deployment.body_defaults.emplace_back(
      name, json_text(may_hold_free_text(name) ? setting.json_as_written() : setting.json()));
}

void add_header(const Setting& setting, DeploymentConfig& deployment) {
  std::string name = absl::AsciiStrToLower(setting.node().key);
  std::string value = setting.required_text().value_or("");
  if (!is_header_name(name) || std::ranges::count(kOwnHeaders, name) > 0) {
    setting.error("is not a header that can be set");
  }
  if (!is_header_text(value)) setting.error(kNotHeaderText);
  deployment.extra_headers.emplace_back(std::move(name), std::move(value));
}

}  // namespace

bool is_header_name(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; });
}

void read_call_defaults(Section& params, DeploymentConfig& deployment) {
  for (const std::string_view name : kBodyParams) {
    if (const Setting setting = params[name]) add_default(setting, deployment);
  }
  for (const Setting& member : params["extra_body"].members()) add_default(member, deployment);
  for (const Setting& member : params["extra_headers"].or_else(params["headers"]).members()) {
    add_header(member, deployment);
  }
  set_if_given(deployment.drop_params, params["drop_params"].flag());
  for (const Setting& item : params["additional_drop_params"].items()) {
    const std::string name = item.required_text().value_or("");
    if (std::ranges::count(kKeptParams, name) > 0) item.error("cannot be dropped");
    deployment.dropped_params.push_back(name);
  }
}

}  // namespace weir::config
