#include "config/address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace weir::config {
namespace {

namespace urls = boost::urls;

constexpr std::string_view kAzureVersion = "2025-02-01-preview";
constexpr std::string_view kAzureFirstVersionWithNewCap = "2024-09-01";

std::string encode(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

// Joins them without repeating what they share: "…/v1" and "/v1/chat" give "…/v1/chat".
std::string join_path(std::string_view base, std::string_view path) {
  const std::string_view base_path = urls::parse_uri(base).value().encoded_path();
  std::size_t shared = path.rfind('/');
  while (!base_path.ends_with(path.substr(0, shared))) shared = path.rfind('/', shared - 1);
  return std::string{base}.append(path.substr(shared));
}

// The o-series, and GPT-5 and later, which refuse max_tokens.
bool is_reasoning_model(std::string_view model) {
  if (model.size() > 1 && model[0] == 'o') return absl::ascii_isdigit(model[1]);
  return model.starts_with("gpt-") && model.size() > 4 && model[4] >= '5' && model[4] <= '9';
}

// "openai/" with another address is usually vLLM, Ollama or llama.cpp, and Ollama ignores
// max_completion_tokens without a word.
bool imitates_openai(const DeploymentConfig& deployment) {
  const std::string host =
      absl::AsciiStrToLower(urls::parse_uri(deployment.api_base).value().host());
  return !host.ends_with(".openai.com") && !host.ends_with(".openai.azure.com") &&
         !is_reasoning_model(deployment.model);
}

}  // namespace

Result<> check_url(std::string_view url) {
  const auto parsed = urls::parse_uri(url);
  const bool is_http = parsed && (parsed->scheme_id() == urls::scheme::http ||
                                  parsed->scheme_id() == urls::scheme::https);
  if (!is_http || parsed->encoded_host().empty() ||
      (parsed->has_port() && parsed->port_number() == 0)) {
    return Error{Cause::invalid_request, "must be a URL that starts with http:// or https://"};
  }
  return {};
}

Result<std::string> read_api_base(std::string_view url) {
  if (const auto checked = check_url(url); !checked) return checked.error();
  const urls::url_view parsed = urls::parse_uri(url).value();
  if (parsed.has_userinfo() || parsed.has_query() || parsed.has_fragment()) {
    return Error{Cause::invalid_request,
                 "must have no credentials, query or fragment; use api_key and api_version"};
  }
  for (const std::string_view ending : {"/", "/chat/completions", "/messages"}) {
    while (url.ends_with(ending) && url.size() - ending.size() >= parsed.encoded_origin().size()) {
      url.remove_suffix(ending.size());
    }
  }
  return std::string{url};
}

Result<std::string> read_upstream(std::string_view url) {
  auto base = read_api_base(url);
  if (!base) return base;
  const urls::url_view parsed = urls::parse_uri(*base).value();
  for (const std::string& segment : parsed.segments()) {
    if (segment.size() > 1 && segment[0] == 'v' && absl::ascii_isdigit(segment[1])) return base;
  }
  return *base + "/v1";
}

void resolve_chat_call(DeploymentConfig& deployment) {
  const Provider& provider = *deployment.provider;
  deployment.cap_field = provider.cap_field;
  if (deployment.api_base.empty()) return;
  std::string_view path = provider.chat_path;
  bool needs_old_cap = provider.name == "openai" && imitates_openai(deployment);
  if (provider.name == "azure") {
    std::string& version = deployment.api_version;
    if (version.empty()) version = kAzureVersion;
    // Versions are dates, but for "v1", "latest" and "preview".
    if (!absl::ascii_isdigit(version.front()) || deployment.api_base.ends_with("/openai/v1")) {
      path = "/openai/v1/chat/completions";
    } else if (deployment.api_base.find("/openai/deployments/") != std::string::npos) {
      path = path.substr(path.find("/chat/"));
    }
    needs_old_cap = version < kAzureFirstVersionWithNewCap;
  }
  if (needs_old_cap) deployment.cap_field = "max_tokens";
  const bool is_wildcard = deployment.model.find('*') != std::string::npos;
  deployment.chat_url =
      absl::StrReplaceAll(join_path(deployment.api_base, path),
                          {{"{model}", is_wildcard ? "{model}" : encode(deployment.model)},
                           {"{api_version}", encode(deployment.api_version)}});
}

}  // namespace weir::config
