// What a proxied call does once the provider has answered: measure, settle and finish.
#include <algorithm>

#include "gateway/billing.h"
#include "gateway/proxied_call.h"

namespace weir {
namespace {

// When its charge cannot be stored, a call ends in an error. A stream's content has gone out by
// then, and a plain reply has not.
Entry unacknowledged(Entry entry, bool was_streamed) {
  if (entry.outcome != Outcome::success) return entry;
  entry.outcome = was_streamed ? Outcome::caller_left : Outcome::provider_error;
  if (was_streamed) return entry;
  entry.operator_cost += std::exchange(entry.cost, 0);
  entry.usage = {};
  entry.requests = 0;
  return entry;
}

// Leaves no view into the body.
void forget_body(Request& request) {
  request.body = {};
  request.layout = {.attachments = std::move(request.layout.attachments)};
}

}  // namespace

// Counting costs more than all the rest of a call, so a prompt is kept while there is room.
Task<> ProxiedCall::on_stream() {
  const std::size_t bytes = request_.body.size() + (rewritten_ ? rewritten_->body.size() : 0);
  if (kept_prompt_.emplace(gateway_.kept_prompts, bytes).fits()) co_return;
  kept_prompt_.reset();

  co_await count_input();
  forget_body(request_);
  exchange_.free_body();
  if (rewritten_) {
    forget_body(rewritten_->request);
    std::string{}.swap(rewritten_->body);
  }
}

Task<> ProxiedCall::measure(const Relay& relay) {
  Entry& entry = entry_;
  const Response& response = relay.response();
  entry.duration = std::max(gateway_.clock.now() - entry.id.time, Micros{0});
  entry.provider_id = response.id();
  entry.outcome = relay.outcome();
  entry.requests = entry.outcome == Outcome::provider_error ? 0 : 1;
  if (relay.reached_model()) {
    TokenUsage own_count;
    if (const auto& usage = response.usage(); usage && usage->input > 0) {
      gateway_.cached_shares.note(key(), entry.session, *usage);
    } else {
      co_await count_input();
      own_count.input = demand.input.value_or(0);
      own_count.cached = gateway_.cached_shares.cached_part(key(), entry.session, own_count.input);
    }
    bill(entry, response, *catalogue_, *target_, own_count, request().service_tier);
  }
  complete_shape(response);
}

// Of the caller's own body unless that was trimmed, since the cache markers that weir adds move.
RequestShape ProxiedCall::shape_of_prompt() const {
  const bool was_trimmed = rewritten_ && rewritten_->trimmed_messages > 0;
  return RequestShape::of(was_trimmed ? request() : request_, shape_key());
}

std::uint64_t ProxiedCall::shape_key() const {
  return RequestShape::key_for(key(), gateway_.fingerprint_key);
}

void ProxiedCall::complete_shape(const Response& response) {
  RequestShape::Head head = RequestShape::head_in(entry_.shape);
  if (request_.store) head.name_response(response.id(), shape_key());
  head.stored_tokens =
      static_cast<std::uint32_t>(std::min<std::int64_t>(history_tokens_, UINT32_MAX));
  head.cut_at_cap = response.was_cut_at_cap();
  RequestShape::replace_head(entry_.shape, head);
}

Task<> ProxiedCall::conclude(Relay& relay) {
  Result<> settled;
  if (is_in_background_) {
    settled = co_await leave_in_background(relay);
  } else {
    settled = co_await settle();
    if (!settled) gateway_.quota.owe(unacknowledged(entry_, relay.has_events()));
  }
  turn_.reset();
  slot_.reset();
  if (!settled) relay.fail(settled.error());

  http::HeaderLines lines = headers();
  if (settled && !is_in_background_ && attempted_->facts.tariff) {
    lines.add("x-litellm-response-cost", format_dollars(entry_.cost));
  }
  if (settled && hold_ && hold_->cached_discount() > 0) {
    lines.add("x-weir-cached-discount", hold_->cached_discount());
  }
  if (!is_in_background_) co_await learn_ratio(entry_);
  co_await relay.finish(std::move(lines), id_);
}

Task<Result<>> ProxiedCall::settle() {
  Entry& entry = entry_;
  absl::AnyInvocable<void(Transaction&)> keep_recording;
  if (turn_ && entry.outcome == Outcome::success) keep_recording = turn_->keep(recording_);
  const auto keep = [&](Transaction& transaction) {
    if (keep_recording) keep_recording(transaction);
    if (request().store && !entry.provider_id.empty()) {
      StoredResponses::remember(transaction.db, entry, attempt_->response());
    }
  };
  // With its charge spooled and its recording lost, a repeat would be charged again.
  co_return co_await gateway_.quota.settle(*hold_, entry, demand, std::ref(keep), !keep_recording);
}

// From here the work goes on whatever becomes of this connection, and so must its hold.
Task<Result<>> ProxiedCall::hand_to_background(const Relay& relay) {
  co_await count_input();
  entry_.provider_id = relay.response().id();
  entry_.usage.input = demand.input.value_or(0);
  is_in_background_ = true;
  co_return co_await gateway_.stored_responses.watch(entry_, std::move(hold_));
}

Task<Result<>> ProxiedCall::leave_in_background(const Relay& relay) {
  Result<> noted;
  if (relay.is_concluded()) {
    noted = co_await gateway_.stored_responses.conclude(key(), relay.response().id(),
                                                        relay.response(), relay.outcome());
  }
  if (noted && turn_ && relay.outcome() == Outcome::success) {
    noted = co_await turn_->keep_now(recording_);
  }
  co_await read_limits();
  co_return noted;
}

// Only from calls whose whole input is text in the body.
Task<> ProxiedCall::learn_ratio(const Entry& entry) {
  const Request& sent = request();
  if (!demand.input_is_estimate || entry.outcome != Outcome::success || entry.estimated ||
      history_tokens_ > 0 || sent.searches_max > 0 || !sent.other_models.empty() ||
      !sent.item_references.empty() || !sent.layout.attachments.empty()) {
    co_return;
  }
  if (!counted_ && target_->ratio->wants_sample(entry.usage.input)) co_await count_input();
  if (counted_) target_->ratio->learn(*counted_, entry.usage.input);
}

}  // namespace weir
