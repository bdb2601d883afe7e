#include "gateway/proxied_call.h"

#include <algorithm>

#include "gateway/limit_headers.h"
#include "protocols/chat_edits.h"
#include "protocols/errors.h"

namespace weir {
namespace {

// Work on a larger body would stall the loop's other calls for more than about a millisecond.
constexpr std::size_t kCountOnLoopBytesMax = std::size_t{48} * 1024;
constexpr std::size_t kParseOnLoopBytesMax = std::size_t{1024} * 1024;

bool cap_must_hold(const Hold& hold) {
  return std::ranges::any_of(hold.claims, [](const Claim& claim) {
    return claim.binding && claim.cell.from_ledger && counts_output(claim);
  });
}

}  // namespace

Task<> serve_chat(Gateway& gateway, http::Exchange& exchange) {
  ProxiedCall call{gateway, exchange};
  co_await call.run();
}

ProxiedCall::ProxiedCall(Gateway& gateway, http::Exchange& exchange)
    : gateway_{gateway},
      exchange_{exchange},
      catalogue_{gateway.models.catalogue()},
      arrived_{gateway.clock.now()} {
  hold_wait = config().server.hold_wait;
  pacing_wait = config().server.pacing_wait;
  exchange.on_caller_left([this] {
    wakeup.wake();
    if (relay_ != nullptr) relay_->caller_left();
  });
}

ProxiedCall::~ProxiedCall() { exchange_.on_caller_left(nullptr); }

Task<> ProxiedCall::run() {
  const Result<> served = co_await serve();
  if (!served) co_await refuse(served.error());
}

Task<Result<>> ProxiedCall::serve() {
  Result<Caller> caller =
      gateway_.accounts.authenticate(presented_key(exchange_.headers()), arrived_);
  if (!caller) co_return caller.error();
  caller_ = std::move(*caller);

  if (Result<> kept = shed(); !kept) co_return kept;
  if (Result<> understood = co_await read(); !understood) co_return understood;
  if (!asked_.idempotency_key.empty()) {
    const Result<bool> replayed = co_await replay_if_repeated();
    if (!replayed) co_return replayed.error();
    if (*replayed) co_return Result<>{};
  }
  if (Result<> routed = co_await route_and_price(); !routed) co_return routed;
  if (Result<> held = co_await hold(); !held) co_return held;
  co_await relay_and_settle();
  co_return Result<>{};
}

Result<> ProxiedCall::shed() {
  Result<CallHeaders> asked = read_call_headers(exchange_.headers(), config().customer_header);
  if (!asked) return asked.error();
  asked_ = std::move(*asked);
  priority_ = std::min(asked_.priority, caller_->max_priority);
  return slot_.emplace(gateway_.load).admits(*priority_, config().overload);
}

Task<Result<>> ProxiedCall::read() {
  const Result<std::string_view> body = co_await exchange_.read_body(config().max_body_bytes);
  if (!body) co_return body.error();
  Result<ChatRequest> request;
  const auto parse = [&] { request = read_chat_request(*body); };
  co_await run_aside_if(body->size() > kParseOnLoopBytesMax, parse);
  if (!request) co_return request.error();
  request_ = std::move(*request);

  if (asked_.customer.empty()) asked_.customer = request_.customer;
  if (!asked_.customer.empty()) {
    const Result<> added =
        co_await gateway_.accounts.add_customer(*caller_, asked_.customer, arrived_);
    if (!added) co_return added;
    if (caller_->max_priority < *priority_) {
      priority_ = caller_->max_priority;
      if (Result<> kept = slot_->admits(*priority_, config().overload); !kept) co_return kept;
    }
  }
  if (caller_->may_use(request_.model)) co_return Result<>{};
  co_return model_not_allowed(request_.model);
}

Task<Result<bool>> ProxiedCall::replay_if_repeated() {
  Digest digest{};
  const auto hash = [&] { digest = sha256(request_.body); };
  co_await run_aside_if(request_.body.size() > kParseOnLoopBytesMax, hash);
  turn_.emplace(gateway_.replays, caller_->parties.owners.key, presented_key(exchange_.headers()),
                asked_.idempotency_key, digest);
  const Result<std::optional<Recording>> found = co_await turn_->begin(exchange_);
  if (!found) co_return found.error();
  if (!*found) co_return false;
  turn_.reset();

  const Recording& recording = **found;
  co_await read_limits();
  http::HeaderLines lines = headers(recording.request_id);
  lines.add("idempotent-replayed", "true");
  lines.add("x-litellm-response-cost", "0");
  lines.add("content-type", recording.is_stream ? "text/event-stream" : "application/json");
  co_await exchange_.respond(200, lines, recording.body);
  co_return true;
}

Task<Result<>> ProxiedCall::route_and_price() {
  if (!catalogue_->lists(request_.model)) catalogue_ = co_await gateway_.models.full_catalogue();
  auto target = catalogue_->choose(request_.model);
  if (!target) co_return target.error();
  target_ = std::move(*target);
  if (!target_->facts.tariff && needs_price(caller_->parties, request_.model)) {
    co_return unpriced_model(request_.model);
  }
  demand = {.input_bound = request_.input_bound,
            .input_is_estimate = !target_->vocabulary.exact,
            .cap = request_.cap(),
            .choices = request_.choices,
            .model_max_output = target_->facts.max_output_tokens,
            .context = target_->facts.context_tokens};
  price_demand(request_.input_bound);
  co_return Result<>{};
}

void ProxiedCall::price_demand(std::int64_t input) {
  if (const auto& tariff = target_->facts.tariff) {
    demand.price = tariff->ceiling(input, request_.service_tier, request_.has_audio, arrived_);
  }
}

Task<Result<>> ProxiedCall::hold() {
  Quota& quota = gateway_.quota;
  Hold& hold = hold_.emplace(quota.bookkeeper(), caller_->parties, request_.model);
  if (target_->party) hold.parties.all.push_back(*target_->party);
  if (Result<> admitted = co_await quota.admit(hold, *this); !admitted) co_return admitted;
  if (hold.past_soft_limit) {
    priority_ = Priority::low;
    if (Result<> kept = slot_->admits(*priority_, config().overload); !kept) {
      quota.bookkeeper().withdraw(hold);
      co_return kept;
    }
  }
  co_await quota.pace(hold, *this);
  co_return Result<>{};
}

Task<> ProxiedCall::refuse(Error error) {
  slot_.reset();
  if (caller_ && error.cause != Cause::caller_left) {
    gateway_.quota.refusals().count(caller_->parties.owners.key, arrived_, request_.model,
                                    code_of(error.cause));
    if (!hold_ || hold_->claims.empty()) co_await read_limits();
  }
  http::HeaderLines lines = headers(RequestId::make(arrived_).text());
  co_await send_error(exchange_, std::move(error), std::move(lines));
}

// If they cannot be read, the answer goes without their headers.
Task<> ProxiedCall::read_limits() {
  hold_.emplace(gateway_.quota.bookkeeper(), caller_->parties, request_.model);
  co_await gateway_.quota.read(*hold_, false);
}

Task<> ProxiedCall::relay_and_settle() {
  const std::string id = hold_->id.text();
  Recording recording;
  const bool show_usage = request_.wants_usage || config().always_include_stream_usage;
  Relay relay{exchange_, *target_, {request_.stream, show_usage, turn_ ? &recording : nullptr}};
  if (has_left()) {
    relay.fail({Cause::caller_left, "The caller left."});
  } else {
    const EditedChatBody body{request_,
                              {target_->model_json, target_->deployment->cap_field,
                               hold_->lowered_cap, cap_must_hold(*hold_)}};
    relay_ = &relay;
    if (co_await relay.open(body.pieces())) {
      const http::HeaderLines lines = headers(id);
      co_await relay.pump(lines);
    }
    relay_ = nullptr;
  }

  Entry entry = entry_for(relay);
  co_await measure(relay, entry);
  absl::AnyInvocable<void(Transaction&)> keep_response;
  if (turn_ && entry.outcome == Outcome::success) {
    recording.request_id = id;
    keep_response = turn_->keep(recording);
  }
  const Result<> settled =
      co_await gateway_.quota.settle(*hold_, entry, demand, std::move(keep_response));
  turn_.reset();
  slot_.reset();
  if (!settled) relay.fail(settled.error());

  http::HeaderLines lines = headers(id);
  if (settled && target_->facts.tariff) {
    lines.add("x-litellm-response-cost", format_dollars(entry.cost));
  }
  co_await relay.finish(std::move(lines));
}

Entry ProxiedCall::entry_for(const Relay& relay) const {
  return {.id = hold_->id,
          .duration = std::max(gateway_.clock.now() - hold_->id.time, Micros{0}),
          .owners = hold_->parties.owners,
          .customer = asked_.customer,
          .plan = std::string{caller_->plan},
          .session = asked_.session,
          .model = request_.model,
          .deployment = target_->deployment->id,
          .provider_id = relay.response().id(),
          .outcome = relay.outcome(),
          .requests = relay.outcome() == Outcome::provider_error ? 0 : 1};
}

// The provider's report is the truth. Only what it leaves out is counted here.
Task<> ProxiedCall::measure(const Relay& relay, Entry& entry) {
  if (!relay.reached_model()) co_return;
  const ChatResponse& response = relay.response();
  TokenUsage usage = response.usage().value_or(TokenUsage{});
  const bool is_reported =
      response.usage() && (entry.outcome == Outcome::success || response.usage_is_current());
  if (is_reported) {
    gateway_.cached_shares.note(entry.owners.key, entry.session, usage);
  } else {
    if (usage.input == 0) {
      if (!demand.input) co_await count_input();
      usage.input = demand.input.value_or(0);
      usage.cached =
          gateway_.cached_shares.cached_part(entry.owners.key, entry.session, usage.input);
    }
    usage.output = std::max(usage.output, response.count_output());
  }

  Nanodollars cost = 0;
  if (const auto& tariff = target_->facts.tariff) {
    const std::string& tier =
        response.service_tier().empty() ? request_.service_tier : response.service_tier();
    const Price& price = tariff->price(usage.input, tier, entry.id.time);
    entry.price = price.text;
    cost = price.cost(usage);
  }
  if (entry.outcome == Outcome::provider_error) {
    entry.operator_cost = cost;
  } else {
    entry.estimated = !is_reported;
    entry.usage = usage;
    entry.cost = cost;
  }
}

Task<> ProxiedCall::count_input() {
  const auto count = [this] {
    demand.input = count_chat_input(request_.body, target_->vocabulary.vocabulary);
  };
  co_await run_aside_if(request_.body.size() > kCountOnLoopBytesMax, count);
  if (!demand.input_is_estimate) price_demand(demand.input.value_or(0));
}

Task<> ProxiedCall::run_aside_if(bool is_slow, Job job) {
  if (is_slow) {
    co_await gateway_.background.run(std::move(job));
  } else {
    job();
  }
}

bool ProxiedCall::has_left() const { return exchange_.caller_left(); }

http::HeaderLines ProxiedCall::headers(std::string_view request_id) const {
  http::HeaderLines lines;
  lines.add("x-request-id", request_id);
  if (priority_) lines.add("x-weir-priority", name_of(*priority_));
  if (!hold_) return lines;
  add_limit_headers(lines, *hold_, gateway_.clock.now());
  if (hold_->admitted && hold_->lowered_cap) lines.add("x-weir-output-cap", *hold_->lowered_cap);
  return lines;
}

}  // namespace weir
