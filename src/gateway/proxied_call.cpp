#include "gateway/proxied_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "protocols/edited_body.h"
#include "protocols/errors.h"
#include "protocols/presented_key.h"

namespace weir {
namespace {

bool cap_must_hold(const Hold& hold) {
  return std::ranges::any_of(hold.claims, [](const Claim& claim) {
    return claim.binding && claim.cell.from_ledger && counts_output(claim);
  });
}

// The route obeys no cap, and answers at once and in one piece with nothing to fetch later.
Result<> read_as_compaction(Request& request) {
  if (request.stream || request.background) {
    return invalid(request.stream ? "stream" : "background", "is not supported for a compaction.");
  }
  request.layout.caps.clear();
  request.store = false;
  return {};
}

std::int64_t media_tokens(const Request& request, const ModelTraits& model) {
  std::int64_t tokens = 0;
  for (const Attachment& each : request.layout.attachments) tokens += model.tokens_of(each.media);
  return tokens;
}

}  // namespace

ProxiedCall::ProxiedCall(Gateway& gateway, http::Exchange& exchange, Protocol protocol,
                         bool compacts)
    : Visit{gateway, exchange, protocol}, compacts_{compacts} {
  hold_wait = config().server.hold_wait;
  pacing_wait = config().server.pacing_wait;
}

Task<Result<>> ProxiedCall::serve() {
  if (Result<> understood = co_await read(false); !understood) co_return understood;
  if (compacts_) {
    if (Result<> understood = read_as_compaction(request_); !understood) co_return understood;
  }
  if (!asked_.idempotency_key.empty()) {
    const Result<bool> replayed = co_await replay_if_repeated();
    if (!replayed) co_return replayed.error();
    if (*replayed) co_return Result<>{};
  }
  if (Result<> routed = co_await route(); !routed) co_return routed;
  itinerary_.emplace(gateway_, *catalogue_, caller_, static_cast<Applicant&>(*this),
                     Itinerary::Start{std::move(route_), protocol_, asked_.session, !is_pinned_});
  if (Result<> tried = co_await try_models(); !tried) co_return tried;
  co_await conclude(*attempt_);
  co_return Result<>{};
}

Task<Result<>> ProxiedCall::try_models() {
  Result<> refusal;
  Trouble trouble = Trouble::none;
  for (bool goes_on = true; goes_on;) {
    const Result<> placed = co_await take_place();
    if (placed) {
      const bool is_first = !attempt_;
      co_await attempt();
      if (const Error* shortage = attempt_->shortage(); shortage != nullptr && is_first) {
        withdraw();
        co_return *shortage;
      }
      if (give_up_assumed_cap()) continue;
      // A background response that may have been received would run twice.
      const bool may_be_running = request().background && attempt_->reached_model();
      trouble = may_be_running ? Trouble::none : attempt_->trouble();
      if (trouble == Trouble::none) break;
      attempt_->abandon();
      const bool again = co_await itinerary_->retry(*attempt_);
      if (again) continue;
    } else if (trouble == Trouble::none) {
      // The caller's own limits end the call. On a fallback they only pass that model over.
      refusal = placed;
      if (placed.error().cause == Cause::overloaded) trouble = Trouble::failed;
    }
    goes_on = itinerary_->fall_back(trouble);
  }
  if (attempt_) co_return Result<>{};
  withdraw();
  co_return refusal;
}

// A provider that refuses the cap has a lower maximum, which then keeps the call within its hold.
bool ProxiedCall::give_up_assumed_cap() {
  const int status = attempt_->provider_status();
  if ((status != 400 && status != 422) || !lowered_cap_ || hold_->lowered_cap) return false;
  lowered_cap_.reset();
  may_assume_cap_ = false;
  return true;
}

// The hold comes first, so that a call over its own limits takes no place in the queue.
Task<Result<>> ProxiedCall::take_place() {
  const std::shared_ptr<const Target>& likely = itinerary_->likely_target();
  if (!hold_ || !hold_->admitted || hold_->model != likely->name) {
    if (Result<> kept = itinerary_->check_queue(*priority_); !kept) co_return kept;
    if (Result<> held = co_await prepare_for(likely); !held) co_return held;
    co_await gateway_.quota.pace(*hold_, *this);
  }
  auto chosen = co_await itinerary_->take_place(*priority_);
  if (!chosen) co_return chosen.error();
  if ((*chosen)->serves_like(*target_)) {
    target_ = std::move(*chosen);
    co_return Result<>{};
  }
  // The calls whose holds are in the way may be waiting for this very place.
  const Micros patience = std::exchange(hold_wait, Micros{0});
  const Result<> held = co_await prepare_for(*chosen);
  hold_wait = patience;
  if (!held) itinerary_->leave({});
  co_return held;
}

Task<Result<>> ProxiedCall::prepare_for(std::shared_ptr<const Target> target) {
  withdraw();
  target_ = std::move(target);
  rewritten_.reset();
  other_tariffs_.clear();
  counted_.reset();
  if (Result<> applied = co_await apply_controls(); !applied) co_return applied;
  if (Result<> priced = price(); !priced) co_return priced;
  co_return co_await hold();
}

Task<Result<bool>> ProxiedCall::replay_if_repeated() {
  Digest digest{};
  const std::string_view route = compacts_ ? kCompactionPath : name_of(protocol_);
  const auto hash = [&] { digest = hmac_sha256(route, request_.body); };
  co_await run_aside_if(request_.body.size() > kParseOnLoopBytesMax, hash);
  turn_.emplace(gateway_.replays, key(), presented_key(exchange_.headers()), asked_.idempotency_key,
                digest);
  const Result<std::optional<Recording>> found = co_await turn_->begin(exchange_);
  if (!found) co_return found.error();
  if (!*found) co_return false;
  turn_.reset();

  const Recording& recording = **found;
  id_ = recording.request_id;
  co_await read_limits();
  http::HeaderLines lines = headers();
  lines.add("idempotent-replayed", "true");
  lines.add("x-litellm-response-cost", "0");
  lines.add("content-type", recording.is_stream ? "text/event-stream" : "application/json");
  co_await exchange_.respond(200, lines, recording.body);
  co_return true;
}

Task<Result<>> ProxiedCall::apply_controls() {
  const DeploymentConfig& deployment = *target_->deployment;
  const RewriteRules rules{.defaults = deployment.body_defaults,
                           .dropped = target_->door(protocol_).dropped_params,
                           .chat_cap_field = deployment.cap_field,
                           .controls = caller_.controls(),
                           .provider_takes_cache_key = deployment.provider->takes_cache_key,
                           .key = key(),
                           .now = arrived_,
                           .model_max_output = target_->facts.max_output_tokens};
  if (rules.empty() || compacts_) co_return Result<>{};
  Result<std::unique_ptr<Rewritten>> rewritten = Error{};
  const auto apply = [&] { rewritten = rewrite(request_, target_->traits, rules); };
  const std::size_t on_loop_max =
      rules.controls.max_context_tokens ? kCountOnLoopBytesMax : kParseOnLoopBytesMax;
  co_await run_aside_if(request_.body.size() > on_loop_max, apply);
  if (!rewritten) co_return rewritten.error();
  rewritten_ = std::move(*rewritten);
  co_return Result<>{};
}

Result<> ProxiedCall::price() {
  const Request& sent = request();
  const ModelFacts& facts = target_->facts;
  if (!facts.tariff && needs_price(caller_.parties, target_->name))
    return unpriced_model(target_->name);
  // OpenRouter would pick among these and bill for its pick.
  if (protocol_ != Protocol::messages && !sent.other_models.empty()) {
    return invalid("models", "is not supported: set fallbacks in the gateway's config.");
  }
  for (const std::string& model : sent.other_models) {
    const Catalogue::Group siblings = catalogue_->siblings(*target_, model);
    const auto allowed = std::ranges::find_if(
        siblings, [&](const auto& sibling) { return caller_.may_use(sibling->name); });
    if (allowed == siblings.end()) return model_not_allowed(model);
    const auto& tariff = (*allowed)->facts.tariff;
    if (!tariff && needs_price(caller_.parties, target_->name))
      return unpriced_model((*allowed)->name);
    if (tariff) other_tariffs_.push_back(tariff);
  }
  demand = {.input_bound = bound_input(sent, target_->traits) + history_tokens_,
            .input_is_estimate = !target_->traits.vocabulary.exact,
            .cap = sent.choices == 0 ? 0 : sent.cap(),
            .cap_min = sent.cap_min,
            .choices = std::max<std::int64_t>(sent.choices, 1),
            .extra_output = sent.extra_output,
            .model_max_output = facts.max_output_tokens,
            .context = facts.context_tokens};
  if (compacts_) demand.cap_min = std::max(facts.max_output_tokens, kAssumedMaxOutput);
  price_demand(demand.input_bound);
  return {};
}

void ProxiedCall::price_demand(std::int64_t input) {
  if (!target_->facts.tariff) return;
  const Request& sent = request();
  const PriceTerms terms{sent.service_tier,    sent.fast, sent.us_only, sent.has_audio,
                         sent.caches_for_hour, arrived_};
  PriceCeiling ceiling = target_->facts.tariff->ceiling(input, terms);
  // Each other model may read the whole input as well.
  for (const auto& tariff : other_tariffs_) {
    const PriceCeiling other = tariff->ceiling(input, terms);
    ceiling.input += other.input;
    ceiling.output = std::max(ceiling.output, other.output);
  }
  ceiling.allow_searches(sent.searches_max);
  demand.price = ceiling;
}

Task<> ProxiedCall::count_input() {
  if (!counted_ && request().body.size() <= kParseOnLoopBytesMax) {
    counted_ = count_input_within(request(), target_->traits, kCountOnLoopBytesMax);
  }
  if (!counted_) {
    const auto count = [this] { counted_ = weir::count_input(request(), target_->traits); };
    co_await gateway_.background.run(count);
  }
  // The ratio is one of vocabularies, and so says nothing about media.
  const std::int64_t media = media_tokens(request(), target_->traits);
  const std::int64_t input =
      target_->ratio->correct(counted_.value_or(0) - media) + media + history_tokens_;
  demand.input = input;
  demand.input_bound = std::max(demand.input_bound, input);
  if (!demand.input_is_estimate) price_demand(input);
}

Task<Result<>> ProxiedCall::hold() {
  Quota& quota = gateway_.quota;
  hold_ =
      std::make_unique<Hold>(quota.bookkeeper(), caller_.parties, target_->name, asked_.session);
  if (Result<> admitted = co_await quota.admit(*hold_, *this); !admitted) co_return admitted;
  if (hold_->past_soft_limit) {
    if (Result<> kept = lower_priority(Priority::low); !kept) {
      withdraw();
      co_return kept;
    }
  }
  if (compacts_) co_return Result<>{};
  lowered_cap_ = hold_->lowered_cap;
  // A completion with no cap stops at 16 tokens, so one would only lengthen it.
  if (!lowered_cap_ && may_assume_cap_ && protocol_ != Protocol::completions &&
      needs_assumed_cap(hold_->claims, demand)) {
    lowered_cap_ = kAssumedMaxOutput;
  }
  co_return Result<>{};
}

void ProxiedCall::withdraw() {
  if (hold_ && hold_->admitted) gateway_.quota.bookkeeper().withdraw(*hold_);
  lowered_cap_.reset();
}

Task<> ProxiedCall::attempt() {
  const Nanodollars wasted = entry_.operator_cost;
  id_ = hold_->id.text();
  entry_ = blank_entry();
  entry_.shape = shape_of_prompt().encoded();  // Now, while the body is in the processor's cache.
  if (turn_) recording_ = {.request_id = id_};
  Relay::Options options{
      .protocol = protocol_,
      .stream = request().stream,
      .show_usage_chunk = request().wants_usage || config().always_include_stream_usage,
      .time_left = itinerary_->time_left(*target_),
      .recording = turn_ ? &recording_ : nullptr};
  if (rewritten_) options.anthropic_beta = rewritten_->anthropic_beta;
  if (request().background) {
    options.on_id = [this](const Relay& relay) { return hand_to_background(relay); };
  }
  Relay& relay = attempt_.emplace(exchange_, *target_, std::move(options));
  attempted_ = target_;
  const EditedBody body{
      request(),
      {target_->model_json, target_->deployment->cap_field, lowered_cap_, cap_must_hold(*hold_)}};
  const http::Endpoint* endpoint = target_->door(protocol_).endpoint.get();
  std::shared_ptr<const http::Endpoint> below;
  if (compacts_ && endpoint != nullptr) {
    below = target_->endpoint_below(protocol_, kCompactionPath, "").value();
    endpoint = below.get();
  }
  co_await carry(relay, endpoint, body.pieces());
  if (relay.has_events() && relay.outcome() == Outcome::provider_error) {
    itinerary_->note_broken_stream();
  }
  if (!is_in_background_) co_await measure(relay);
  itinerary_->leave({entry_.usage.input, entry_.usage.output, entry_.cost + entry_.operator_cost});
  entry_.operator_cost += wasted;
}

Entry ProxiedCall::blank_entry() const {
  return {.id = hold_->id,
          .owners = hold_->parties.owners,
          .customer = asked_.customer,
          .plan = std::string{caller_.plan},
          .session = asked_.session,
          .agent = asked_.agent,
          .model = target_->name,
          .deployment = target_->deployment->id,
          .protocol = protocol_};
}

http::HeaderLines ProxiedCall::headers(bool is_spent) const {
  http::HeaderLines lines = Visit::headers(is_spent);
  std::optional<std::int64_t> cap = lowered_cap_;
  if (rewritten_) {
    if (!cap) cap = rewritten_->output_cap;
    if (rewritten_->trimmed_messages > 0) {
      lines.add("x-weir-trimmed",
                fmt::format("messages={}; tokens={}", rewritten_->trimmed_messages,
                            rewritten_->trimmed_tokens));
    }
    if (!rewritten_->caching.empty()) lines.add("x-weir-cache", rewritten_->caching);
  }
  if (cap) lines.add("x-weir-output-cap", *cap);
  if (itinerary_) itinerary_->add_headers(lines);
  return lines;
}

}  // namespace weir
