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

// `route` stays out of the join, so that a base ending in /chat is not mistaken for part of it.
std::string make_url(const DeploymentConfig& deployment, std::string_view base,
                     std::string_view path, std::string_view route) {
  const bool is_wildcard = deployment.model.find('*') != std::string::npos;
  return absl::StrReplaceAll(
      join_path(base, absl::StrReplaceAll(std::string{path}, {{"{route}", "/{route}"}})),
      {{"/{route}", std::string{route}},
       {"{model}", is_wildcard ? "{model}" : encode(deployment.model)},
       {"{api_version}", encode(deployment.api_version)}});
}

// The base without the part that belongs to the provider's usual path.
std::string_view root_of(std::string_view base) {
  const std::size_t origin = urls::parse_uri(base).value().encoded_origin().size();
  base = base.substr(0, base.find("/openai/deployments/", origin));
  if (base.size() > origin && base.ends_with("/v1")) base.remove_suffix(3);
  return base;
}

std::string_view azure_path(DeploymentConfig& deployment) {
  std::string& version = deployment.api_version;
  if (version.empty()) version = kAzureVersion;
  const Provider& azure = *deployment.provider;
  // Versions are dates, but for "v1", "latest" and "preview".
  if (!absl::ascii_isdigit(version.front()) || deployment.api_base.ends_with("/openai/v1")) {
    return azure.responses_path;
  }
  const bool names_deployment =
      deployment.api_base.find("/openai/deployments/") != std::string::npos;
  return names_deployment ? azure.path.substr(azure.path.find("{route}")) : azure.path;
}

bool is_openai_host(std::string_view base) {
  const std::string host = absl::AsciiStrToLower(urls::parse_uri(base).value().host());
  return host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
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

void resolve_calls(DeploymentConfig& deployment) {
  const Provider& provider = *deployment.provider;
  deployment.cap_field = provider.cap_field;
  if (deployment.api_base.empty()) return;
  const bool imitates_openai = provider.name == "openai" && !is_openai_host(deployment.api_base);
  // Such a server is usually vLLM, Ollama or llama.cpp, and Ollama ignores max_completion_tokens
  // without a word.
  bool needs_old_cap = imitates_openai && !is_reasoning_model(deployment.model);
  std::string_view path = provider.path;
  if (provider.name == "azure") {
    path = azure_path(deployment);
    needs_old_cap = deployment.api_version < kAzureFirstVersionWithNewCap;
  }
  if (needs_old_cap) deployment.cap_field = "max_tokens";

  for (const Protocol protocol : kProtocols) {
    std::string_view own_path;
    if (protocol == Protocol::responses) own_path = provider.responses_path;
    if (protocol == Protocol::messages) own_path = provider.messages_path;
    deployment.urls.at(static_cast<std::size_t>(protocol)) =
        own_path.empty()
            ? make_url(deployment, deployment.api_base, path, path_of(protocol))
            : make_url(deployment, root_of(deployment.api_base), own_path, path_of(protocol));
  }
  deployment.models_url = make_url(deployment, deployment.api_base, path, "/models");
}

}  // namespace weir::config
