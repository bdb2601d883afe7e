#include "gateway/side_call.h"

#include "protocols/edited_body.h"

namespace weir {
namespace {

constexpr std::size_t kIgnoredBodyBytesMax = 4096;

bool is_count(Protocol protocol, std::string_view below) {
  return (protocol == Protocol::messages && below == "/count_tokens") ||
         (protocol == Protocol::responses && below == "/input_tokens");
}

struct StoredPath {
  explicit StoredPath(std::string_view below)
      : id{below.substr(1, below.find('/', 1) - 1)}, action{below.substr(1 + id.size())} {}

  [[nodiscard]] bool takes(std::string_view method) const {
    if (action == "/cancel") return method == "POST";
    return method == "GET" || (method == "DELETE" && action.empty());
  }

  std::string_view id;
  std::string_view action;
};

}  // namespace

bool SideCall::serves(Protocol protocol, std::string_view below) {
  if (is_count(protocol, below)) return true;
  if (protocol != Protocol::responses || !below.starts_with('/')) return false;
  const StoredPath path{below};
  return is_path_segment(path.id) &&
         (path.action.empty() || path.action == "/cancel" || path.action == "/input_items");
}

Task<Result<>> SideCall::serve() {
  return is_count(protocol_, below_) ? count_tokens() : use_stored_response();
}

Task<Result<>> SideCall::count_tokens() {
  if (Result<> understood = co_await read(true); !understood) co_return understood;
  if (Result<> routed = co_await route(); !routed) co_return routed;
  const Relay::Options options{.protocol = protocol_, .is_unmetered = true};
  std::unique_ptr<Relay> relay;
  for (const auto& target : route_->targets) {
    target_ = target;
    relay = std::make_unique<Relay>(exchange_, *target_, options);
    const EditedBody body{request_, {.model_json = target_->model_json}};
    if (Result<> passed = co_await pass_on(*relay, body.pieces()); !passed) co_return passed;
    if (relay->trouble() == Trouble::none || relay->trouble() > Trouble::account) break;
  }
  http::HeaderLines lines = headers();
  co_await relay->finish(std::move(lines), id_);
  co_return Result<>{};
}

Task<Result<>> SideCall::use_stored_response() {
  const StoredPath path{below_};
  const bool deletes = exchange_.method() == "DELETE";
  if (!path.takes(exchange_.method())) {
    co_return Error{Cause::method_not_allowed, "This route does not take that method."};
  }
  if (const auto body = co_await exchange_.read_body(kIgnoredBodyBytesMax); !body) {
    co_return body.error();
  }
  const Result<StoredResponse> stored = co_await find_stored(path.id, "response_id");
  if (!stored) co_return stored.error();
  if (deletes && stored->is_uncharged) {
    co_return Error{Cause::conflict, "This response is still running. Cancel it first."};
  }
  catalogue_ = co_await gateway_.models.full_catalogue();
  auto target = catalogue_->beside(stored->deployment, protocol_, stored->model);
  if (!target) co_return target.error();
  target_ = std::move(*target);

  Relay relay{exchange_, *target_, {.protocol = protocol_, .is_unmetered = true}};
  if (Result<> passed = co_await pass_on(relay, {}); !passed) co_return passed;
  StoredResponses& responses = gateway_.stored_responses;
  Result<> noted;
  if (stored->is_uncharged && path.action != "/input_items" && relay.is_concluded()) {
    noted = co_await responses.conclude(key(), path.id, relay.response(), relay.outcome());
    co_await read_limits();
  } else if (deletes && relay.outcome() == Outcome::success) {
    noted = co_await responses.forget(key(), path.id);
  }
  if (!noted) relay.fail(noted.error());
  http::HeaderLines lines = headers();
  co_await relay.finish(std::move(lines), id_);
  co_return Result<>{};
}

Task<Result<>> SideCall::pass_on(Relay& relay, std::span<const std::string_view> body) {
  const auto endpoint = target_->endpoint_below(protocol_, below_, exchange_.query());
  if (!endpoint) co_return invalid("The query", "is not that of a valid URL.");
  id_ = RequestId::make(arrived_).text();
  co_await read_limits();
  co_await carry(relay, endpoint->get(), body);
  co_return Result<>{};
}

}  // namespace weir
