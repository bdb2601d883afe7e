#include "diagnosis/classifier.h"

#include <xxhash.h>

#include <cmath>

namespace weir {
namespace {

// Any prompt starts much like the last, and no provider caches so little.
constexpr std::int64_t kSharedPrefixTokensMin = 256;
// Below this a cap is the way to ask for a label or a score.
constexpr std::int64_t kCutOutputTokensMin = 16;
constexpr std::int64_t kSuggestedCapTimesNorm = 2;
constexpr Micros kBurstPauseMax = std::chrono::seconds{2};
constexpr std::uint32_t kBurstCallsMin = 10;
// Once a session's input has shrunk, growth may be chance until it has gone on for this long.
constexpr std::uint32_t kTurnsToBeSure = 4;

std::uint64_t fold_text(std::uint64_t hash, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), text.size(), hash);
}

Amount priced(std::int64_t tokens, double each) {
  if (tokens <= 0) return {};
  return {1, tokens, std::llround(static_cast<double>(tokens) * each)};
}

Figure figure_of_amendment(Outcome outcome) {
  if (outcome == Outcome::correction) return Figure::corrected;
  return outcome == Outcome::refund ? Figure::refunds : Figure::compensation;
}

}  // namespace

// One entry on its way through.
struct Classifier::Call {
  const Charge& charge;
  Figures figures;
  Amount left = charge.amount();  // What has no cause yet.
  bool is_blamed = false;

  std::uint64_t caller = 0;                  // Its key, customer and session.
  SessionMemory* session = nullptr;          // Null if it named none.
  const RequestShape::Head* head = nullptr;  // Null if only its counts are known.
  std::uint64_t request = 0;                 // The same for a repeat. 0 if that cannot be told.
  std::uint32_t conversation = 0;
  std::uint32_t turn = 1;
  std::int64_t resent = 0;
  bool is_loop = false;
  Amount earlier_verbose;  // Of any of the key's sessions.

  void blame(Figure figure, const Amount& amount) {
    if (amount == Amount{}) return;
    figures[figure] += amount;
    left += -amount;
    is_blamed = true;
  }
  void blame_rest(Figure figure) { blame(figure, {charge.requests, left.tokens, left.cost}); }
  void blame_earlier(Figure figure, const Amount& amount) {
    figures[figure] += amount;
    figures[Figure::ordinary] += -amount;
  }
};

void Classifier::add(const Charge& charge, Breakdown& breakdown) {
  Call call{charge};
  call.figures[Figure::total] = charge.amount();
  if (is_call(charge.outcome)) {
    classify(call);
    call.figures[Figure::ordinary] +=
        {call.is_blamed ? 0 : charge.requests, call.left.tokens, call.left.cost};
    if (charge.input > 0)
      breakdown.add_turn(call.turn, {1, charge.input, call.figures[Figure::resent].tokens});
  } else {
    call.figures[figure_of_amendment(charge.outcome)] = {1, call.left.tokens, call.left.cost};
    call.is_blamed = charge.outcome == Outcome::correction;
  }
  if (call.is_blamed && (!charge.session.empty() || call.conversation != 0)) {
    const std::uint32_t conversation = charge.session.empty() ? call.conversation : 0;
    breakdown.add_session({charge.owners.key, std::string{charge.session}, conversation},
                          call.figures);
  }
  call.blame_earlier(Figure::above_norm, call.earlier_verbose);
  breakdown.figures += call.figures;
}

// A call that should not have been made is blamed whole. Any other is split.
void Classifier::classify(Call& call) {
  const Charge& charge = call.charge;
  call.caller = fold_text(fold_text(charge.owners.key, charge.customer), charge.session);
  if (!charge.session.empty()) call.session = &sessions_[call.caller];
  if (shape_.decode(charge.shape)) {
    recognise_prompt(call);
  } else if (call.session != nullptr && charge.input > 0) {
    recognise_counts(call);
  }
  Repeats::Copy copy;
  if (call.request != 0) {
    copy = repeats_.add_exact(fold_text(fold(call.caller, call.request), charge.model), charge);
  }
  if (copy.kind == Repeats::Kind::storm || copy.kind == Repeats::Kind::polling) {
    const Figure figure = copy.kind == Repeats::Kind::storm ? Figure::repeats : Figure::loops;
    call.blame_earlier(figure, copy.earlier);
    call.blame_rest(figure);
  } else if (copy.kind == Repeats::Kind::backing_off || charge.outcome == Outcome::provider_error) {
    return;
  } else if (call.is_loop || !charge.agent.empty()) {
    call.blame_rest(call.is_loop ? Figure::loops : Figure::sub_calls);
  } else {
    blame_prefix(call);
    blame_output(call);
    if (call.head != nullptr && call.head->answers_tool) call.blame_rest(Figure::sub_calls);
    if (call.session != nullptr) blame_fan_out(call);
  }
}

void Classifier::recognise_prompt(Call& call) {
  const Charge& charge = call.charge;
  const RequestShape::Head& head = shape_.head;
  call.head = &head;
  call.request = head.whole;
  call.conversation = head.opening;
  call.turn = head.replies + 1;
  if (charge.outcome == Outcome::provider_error) return;

  if (head.parent != 0) {
    const StoredTurn* parent = stored_turns_.find(fold(charge.owners.key, head.parent));
    call.turn += parent == nullptr ? 1 : parent->turn;
    if (parent != nullptr) call.conversation = parent->conversation;
  }
  if (head.response != 0) {
    stored_turns_[fold(charge.owners.key, head.response)] = {call.conversation, call.turn};
  }
  const std::int64_t stored = std::min<std::int64_t>(head.stored_tokens, charge.input);
  call.resent = stored + prefixes_.add(shape_, charge.input - stored);
  const std::uint32_t looping = repeats_.add_near(fold_text(call.caller, charge.model), head,
                                                  charge.admitted, 2 * call.resent > charge.input);
  call.is_loop = looping != 0;
  if (call.is_loop) call.conversation = looping;
}

// In one session, the same input again is a repeat, and one that has room for the last call and its
// answer is the next turn.
void Classifier::recognise_counts(Call& call) {
  const Charge& charge = call.charge;
  SessionMemory& session = *call.session;
  if (charge.input != session.last_input) {
    const bool is_first = ++session.distinct_calls == 1;
    const bool has_grown = !is_first && charge.input >= session.last_input + session.last_answer;
    session.turns = has_grown ? session.turns + 1 : 1;
    session.has_shrunk |= !is_first && !has_grown;
    if (has_grown && (!session.has_shrunk || session.turns >= kTurnsToBeSure)) {
      call.turn = session.turns;
      call.resent = session.last_input;
    }
  }
  call.request = session.distinct_calls;
  session.last_input = charge.input;
  session.last_answer = charge.output - charge.reasoning;
}

void Classifier::blame_prefix(Call& call) {
  const Charge& charge = call.charge;
  if (call.turn == 1 && call.resent < kSharedPrefixTokensMin) call.resent = 0;
  // What the provider found in its cache was sent before, whether or not weir remembers it.
  call.resent = std::min(std::max(call.resent, charge.cached), charge.input);
  if (call.resent == 0) return;

  const TokenCosts costs = splitter_.split(charge);
  const Amount cached = priced(std::min(charge.cached, call.resent), costs.cached);
  const Amount uncached = priced(call.resent - cached.tokens, costs.uncached);
  const Amount resent{1, call.resent, cached.cost + uncached.cost};
  call.blame(Figure::resent, resent);
  call.figures[Figure::resent_cached] = cached;
  call.figures[Figure::resent_uncached] = uncached;
  call.figures[Figure::saved_by_caching] = priced(uncached.tokens, costs.uncached - costs.cached);
  if (call.turn == 1) return;
  call.figures[Figure::saved_by_trimming] =
      priced(std::min(charge.input - kSuggestedContextTokens, resent.tokens),
             static_cast<double>(resent.cost) / static_cast<double>(resent.tokens));
}

void Classifier::blame_output(Call& call) {
  const Charge& charge = call.charge;
  if (charge.output <= 0 || charge.outcome != Outcome::success) return;
  const bool is_cut =
      call.head != nullptr && call.head->cut_at_cap && charge.output >= kCutOutputTokensMin;
  const std::uint64_t whose = fold_text(charge.owners.key, charge.model);
  OutputNorm& norm = norms_[whose];
  const std::int64_t usual = norm.usual();
  if (!is_cut && !is_verbose(call, norm, whose)) return;

  const double each = splitter_.split(charge).output;
  call.blame(is_cut ? Figure::cut_at_cap : Figure::above_norm,
             priced(is_cut ? charge.output : charge.output - usual, each));
  if (usual == 0) return;
  const std::int64_t cap = usual * kSuggestedCapTimesNorm;
  call.figures[Figure::suggested_caps] = {1, cap, 0};
  call.figures[Figure::saved_by_cap] = priced(charge.output - cap, each);
}

// An answer that the norm's own tail can explain stays ordinary, unless more like it follow.
bool Classifier::is_verbose(Call& call, OutputNorm& norm, std::uint64_t whose) {
  const Charge& charge = call.charge;
  const OutputNorm::Length length = norm.add(charge.output);
  if (length == OutputNorm::Length::usual) return false;
  Suspects& suspects = tail_answers_[whose];
  if (norm.far_lately() == 1) suspects = {};
  if (norm.exceeds_tail()) call.earlier_verbose = suspects.convict(charge.admitted);
  if (length == OutputNorm::Length::verbose) return true;

  Amount excess = priced(charge.output - norm.usual(), splitter_.split(charge).output);
  excess.requests = 0;
  suspects.add(charge.admitted, excess);
  // No other cause may take it meanwhile.
  call.figures[Figure::ordinary] += excess;
  call.left += -excess;
  return false;
}

// A session's first call is the task, and a burst of unrelated ones after it are its sub-calls.
void Classifier::blame_fan_out(Call& call) {
  const Charge& charge = call.charge;
  SessionMemory& session = *call.session;
  const Micros pause = charge.admitted - std::exchange(session.last_ended, charge.ended());
  if (session.burst == 0 || pause > kBurstPauseMax) {
    session.burst = 1;
    session.burst_calls = {};
    return;
  }
  if (call.turn > 1 || 2 * call.resent > charge.input) return;
  if (++session.burst >= kBurstCallsMin) {
    call.blame_earlier(Figure::sub_calls, session.burst_calls.convict(charge.admitted));
    call.blame_rest(Figure::sub_calls);
  } else {
    const std::int64_t requests = call.is_blamed ? 0 : charge.requests;
    session.burst_calls.add(charge.admitted, {requests, call.left.tokens, call.left.cost});
  }
}

}  // namespace weir
