#include "gateway/visit.h"

#include "core/text.h"
#include "gateway/limit_headers.h"
#include "protocols/errors.h"
#include "protocols/presented_key.h"

namespace weir {
namespace {

// Until when the hold's key is refused whatever it sends.
Time refused_until(const Hold& hold) {
  Time until = kEpoch;
  for (const Claim& claim : hold.claims) {
    if (claim.binding && claim.spent_at_once && claim.limit->models.empty() &&
        hold.parties.all[claim.party].scope <= Scope::key) {
      until = std::max(until, claim.fits_at);
    }
  }
  return until;
}

}  // namespace

Visit::Visit(Gateway& gateway, http::Exchange& exchange, Protocol protocol)
    : gateway_{gateway},
      exchange_{exchange},
      protocol_{protocol},
      catalogue_{gateway.models.catalogue()},
      arrived_{gateway.clock.now()} {
  exchange.on_caller_left([this] {
    on_caller_left();
    if (relay_ != nullptr) relay_->caller_left();
  });
}

Visit::~Visit() { exchange_.on_caller_left(nullptr); }

Task<> Visit::run() {
  Result<> served = enter();
  if (Store& store = gateway_.quota.store(); !served && !slot_ && store.is_shared()) {
    co_await store.catch_up();  // Another node may only just have made the key.
    served = enter();
  }
  if (priority_ && (!served || spends_a_request())) {
    const Cause cause = served ? Cause::rate_limited : Cause::overloaded;
    if (const auto answer = StormAnswers::of_this_loop().find(subject(cause), arrived_)) {
      co_return co_await repeat(*answer, cause);
    }
  }
  if (served) served = co_await serve();
  if (!served) {
    co_await refuse(served.error());
  } else if (last_attempt_ != nullptr) {
    record_end(*last_attempt_);
  }
}

Result<> Visit::enter() {
  Result<Caller> caller =
      gateway_.accounts.authenticate(presented_key(exchange_.headers()), arrived_);
  if (!caller) return caller.error();
  caller_ = std::move(*caller);
  Result<CallHeaders> asked = read_call_headers(exchange_.headers(), config().customer_header);
  if (!asked) return asked.error();
  asked_ = std::move(*asked);
  slot_.emplace(gateway_.load);
  return lower_priority(std::min(asked_.priority, caller_.max_priority));
}

Result<> Visit::lower_priority(Priority priority) {
  if (priority_ && *priority_ <= priority) return {};
  priority_ = priority;
  if (slot_->admits(priority, config().overload)) return {};
  return shed_error(priority);
}

Task<Result<>> Visit::read(bool counts_only) {
  if (exchange_.method() != "POST") {
    co_return Error{Cause::method_not_allowed, "This route takes POST."};
  }
  const std::string_view encoding = exchange_.headers()["content-encoding"];
  if (!encoding.empty() && encoding != "identity") {
    co_return invalid("content-encoding", "is not supported: send the body uncompressed.");
  }
  has_begun_reading_ = true;
  exchange_.keep_within(
      gateway_.load.buffer_budget(priority_.value_or(Priority::normal), config().overload));
  const Result<std::string_view> body = co_await exchange_.read_body(config().max_body_bytes);
  if (!body) co_return body.error();
  Result<Request> request = Request{};
  const auto parse = [&] { request = read_request(protocol_, *body, counts_only); };
  co_await run_aside_if(body->size() > kParseOnLoopBytesMax, parse);
  if (!request) co_return request.error();
  request_ = std::move(*request);

  const auto& aliases = config().router.aliases;
  if (const auto alias = aliases.find(request_.model); alias != aliases.end()) {
    request_.model = alias->second;
  }
  if (asked_.session.empty()) asked_.session = request_.session;
  if (asked_.customer.empty()) asked_.customer = request_.customer;
  if (!asked_.customer.empty()) {
    Result<> added = co_await gateway_.accounts.add_customer(caller_, asked_.customer, arrived_);
    if (added) added = lower_priority(caller_.max_priority);
    if (!added) co_return added;
  }
  if (!caller_.may_use(request_.model)) co_return model_not_allowed(request_.model);
  co_return Result<>{};
}

Task<Result<>> Visit::route() {
  if (!request_.conversation.empty()) {
    co_return Error{Cause::not_implemented,
                    "weir does not serve stored conversations, whose owner and size it cannot "
                    "know. Use previous_response_id.",
                    "conversation"};
  }
  constexpr std::size_t kItemReferencesMax = 4096;  // Each is a look-up in the store.
  if (request_.item_references.size() > kItemReferencesMax) {
    co_return invalid("input", "may refer to at most 4,096 stored items.");
  }
  if (!catalogue_->lists(request_.model)) catalogue_ = co_await gateway_.models.full_catalogue();
  auto route = catalogue_->route(request_.model, protocol_);
  if (!route) co_return route.error();
  route_ = std::move(*route);
  if (!request_.previous_response_id.empty()) {
    const Result<> followed =
        co_await follow(request_.previous_response_id, "previous_response_id");
    if (!followed) co_return followed;
  }
  for (const std::string& id : request_.item_references) {
    if (Result<> followed = co_await follow(id, "input"); !followed) co_return followed;
  }
  target_ = route_->targets.front();
  co_return Result<>{};
}

// Stored input counts as the call's own, and keeps the call where it is stored.
Task<Result<>> Visit::follow(std::string_view id, std::string_view field) {
  const auto stored = co_await find_stored(id, field);
  if (!stored) co_return stored.error();
  history_tokens_ += stored->history_tokens;
  const auto home = catalogue_->beside(stored->deployment, protocol_, request_.model);
  if (!home) co_return home.error();
  route_ = catalogue_->route_to(*home);
  is_pinned_ = true;
  co_return Result<>{};
}

// Another key's response gets the same answer as one that never was.
Task<Result<StoredResponse>> Visit::find_stored(std::string_view id, std::string_view field) {
  const auto found = co_await gateway_.stored_responses.find(key(), id);
  if (!found) co_return found.error();
  if (*found) co_return **found;
  co_return Error{Cause::not_found,
                  "This key has no stored response " + json_quote(valid_utf8(id)) + ".",
                  std::string{field}};
}

Task<> Visit::carry(Relay& relay, const http::Endpoint* endpoint,
                    std::span<const std::string_view> body) {
  if (runs_a_model()) last_attempt_ = &relay;
  if (exchange_.caller_left()) co_return relay.fail({Cause::caller_left, "The caller left."});
  relay_ = &relay;
  const bool is_stream = co_await relay.open(exchange_.method(), endpoint, body);
  on_answer(relay);
  if (is_stream && relay.trouble() == Trouble::none) {
    if (relay.has_events()) {
      first_token_ = elapsed();
      co_await on_stream();
    }
    const http::HeaderLines lines = headers();
    co_await relay.pump(lines);
  }
  relay_ = nullptr;
  if (relay.outcome() == Outcome::provider_error) record_attempt(relay);
}

Task<> Visit::refuse(Error error) {
  slot_.reset();
  if (!caller_.parties.all.empty() && error.cause != Cause::caller_left) {
    gateway_.quota.refusals().count(key(), arrived_, request_.model, code_of(error.cause),
                                    caller_.parties.owners.customer);
    if (!hold_ || hold_->claims.empty()) co_await read_limits();
  }
  keep_for_storm(error);
  id_ = RequestId::make(arrived_).text();
  record_refusal(error.cause);
  http::HeaderLines lines = headers(error.cause == Cause::quota_spent);
  co_await send_error(exchange_, std::move(error), std::move(lines), protocol_, id_);
}

void Visit::keep_for_storm(const Error& error) {
  if (!hold_ || !priority_ || caller_.parties.owners.customer != kNobody) return;
  const bool was_shed_unread = error.cause == Cause::overloaded && !has_begun_reading_;
  if (!was_shed_unread && (error.cause != Cause::rate_limited || !asked_.session.empty())) return;
  const Time until = was_shed_unread ? kNever : refused_until(*hold_);
  StormAnswers& answers = StormAnswers::of_this_loop();
  if (until <= arrived_ || !answers.note_refusal(subject(error.cause))) return;
  StormAnswers::Answer answer{.body = error_body(protocol_, error, {}), .model = request_.model};
  add_standing(answer.headers, false);
  add_error_headers(answer.headers, error);
  answers.keep(subject(error.cause), std::move(answer), until);
}

Task<> Visit::repeat(const StormAnswers::Answer& answer, Cause cause) {
  slot_.reset();
  gateway_.quota.refusals().count(key(), arrived_, answer.model, code_of(cause),
                                  caller_.parties.owners.customer);
  id_ = RequestId::make(arrived_).text();
  record_refusal(cause);
  http::HeaderLines lines = id_headers();
  lines.append(answer.headers);
  co_await exchange_.respond(status_of(cause), lines, answer.body);
}

StormAnswers::Subject Visit::subject(Cause cause) const {
  return {key(), caller_.parties.revision, protocol_, priority_.value_or(Priority::normal), cause};
}

// If they cannot be read, the answer goes without their headers.
Task<> Visit::read_limits() {
  hold_ = std::make_unique<Hold>(gateway_.quota.bookkeeper(), caller_.parties, request_.model,
                                 asked_.session);
  co_await gateway_.quota.read(*hold_, false);
}

void Visit::record_attempt(const Relay& relay) {
  if (end_of(relay) != CallEnd::failed || relay.shortage() != nullptr) return;
  const Trouble trouble = relay.trouble() == Trouble::none ? Trouble::failed : relay.trouble();
  gateway_.stats.note_trouble({relay.target().deployment->id, protocol_}, trouble);
  log_failed_attempt(logged(), relay, trouble);
}

void Visit::record_end(const Relay& last) {
  gateway_.stats.note_end({last.target().deployment->id, protocol_}, end_of(last), elapsed(),
                          first_token_);
  if (config().server.log_calls) log_end(logged(), last);
}

void Visit::record_refusal(Cause cause) {
  gateway_.stats.note_refusal(cause, priority_.value_or(Priority::normal));
  if (config().server.log_calls) log_refusal(logged(), cause);
}

LoggedCall Visit::logged() const {
  return {exchange_, id_, key() == kNobody ? "" : gateway_.accounts.name_of(key()), elapsed()};
}

Micros Visit::elapsed() const { return std::max(gateway_.clock.now() - arrived_, Micros{0}); }

Task<> Visit::run_aside_if(bool is_slow, Job job) {
  if (is_slow) {
    co_await gateway_.background.run(std::move(job));
  } else {
    job();
  }
}

http::HeaderLines Visit::headers(bool is_spent) const {
  http::HeaderLines lines = id_headers();
  add_standing(lines, is_spent);
  return lines;
}

http::HeaderLines Visit::id_headers() const {
  http::HeaderLines lines;
  lines.add("x-request-id", id_);
  if (protocol_ == Protocol::messages) lines.add("request-id", id_);
  return lines;
}

void Visit::add_standing(http::HeaderLines& lines, bool is_spent) const {
  if (priority_) lines.add("x-weir-priority", name_of(*priority_));
  if (hold_) add_limit_headers(lines, *hold_, gateway_.clock.now(), protocol_, is_spent);
}

}  // namespace weir
