#include "routing/models.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>

#include "core/log.h"
#include "core/loop.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr Micros kListingTimeout = std::chrono::seconds{3};
constexpr Micros kListingRecheck = std::chrono::milliseconds{5};
constexpr std::size_t kListingBytesMax = std::size_t{8} << 20U;

Result<ListedModels> read_listing(std::string_view body) {
  json::error_code error;
  const json::value listing = json::parse(body, error);
  const json::value* data = listing.find_pointer("/data", error);
  if (data == nullptr || !data->is_array()) return Error{.message = "it is not a list of models"};
  ListedModels models;
  for (const json::value& model : data->get_array()) {
    const json::value* id = model.find_pointer("/id", error);
    const json::value* length = model.find_pointer("/max_model_len", error);
    if (id == nullptr || !id->is_string()) continue;
    models.emplace(id->get_string().c_str(),
                   length != nullptr && length->is_int64() ? length->get_int64() : 0);
  }
  return models;
}

Task<Result<ListedModels>> fetch_listing(const DeploymentConfig& deployment) {
  const bool is_anthropic = !deployment.provider->messages_auth_header.empty();
  const auto endpoint =
      http::make_endpoint(deployment.models_url + (is_anthropic ? "?limit=1000" : ""));
  if (!endpoint) co_return endpoint.error();
  http::HeaderLines headers =
      upstream_headers(deployment, is_anthropic ? Protocol::messages : Protocol::chat);
  if (is_anthropic) headers.add("anthropic-version", kAnthropicVersion);
  const http::ClientRequest request{.method = "GET",
                                    .endpoint = endpoint->get(),
                                    .headers = &headers,
                                    .connect_timeout = kListingTimeout,
                                    .read_timeout = kListingTimeout};
  const auto call = http::ClientCall::make();
  const Result<> sent = co_await call->send(request);
  if (!sent) co_return sent.error();
  if (call->status() != 200) co_return Error{.message = fmt::format("status {}", call->status())};
  const Result<std::string_view> body = co_await call->read_all(kListingBytesMax);
  if (!body) co_return body.error();
  co_return read_listing(*body);
}

}  // namespace

Models::Models(std::shared_ptr<const Config> config, Router& router)
    : router_{router}, catalogue_{Catalogue::build(std::move(config), {}, router).value()} {}

std::shared_ptr<const Catalogue> Models::catalogue() const {
  const std::scoped_lock lock{mutex_};
  return catalogue_;
}

void Models::replace(std::shared_ptr<const Catalogue> catalogue) {
  const std::scoped_lock lock{mutex_};
  catalogue_.swap(catalogue);
}

Task<std::shared_ptr<const Catalogue>> Models::full_catalogue() const {
  while (!has_asked_) co_await sleep_for(kListingRecheck);
  co_return catalogue();
}

Result<std::shared_ptr<const Catalogue>> Models::prepare(
    std::shared_ptr<const Config> config) const {
  return Catalogue::build(std::move(config), listings_, router_);
}

Task<bool> Models::discover() {
  const std::shared_ptr<const Config> config = catalogue()->config();
  bool all_answered = true;
  for (const DeploymentConfig& deployment : config->deployments) {
    if (!deployment.discover) continue;
    Result<ListedModels> listed = co_await fetch_listing(deployment);
    if (!listed) {
      all_answered = false;
      if (!has_asked_)
        log::warning("an upstream did not list its models: {}", listed.error().message);
    } else if (listings_[deployment.id] != *listed) {
      listings_[deployment.id] = std::move(*listed);
      replace(prepare(catalogue()->config()).value());
    }
  }
  has_asked_ = true;
  co_return all_answered;
}

}  // namespace weir
