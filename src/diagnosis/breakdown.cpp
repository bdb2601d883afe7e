#include "diagnosis/breakdown.h"

#include <algorithm>
#include <bit>

namespace weir {
namespace {

constexpr std::size_t kSessionsMax = 1024;
constexpr std::size_t kSessionsKeptWhenFull = 64;  // For each cause, as is the next.
constexpr std::size_t kSessionsStored = 8;

// Numbers are zigzag varints, since most are 0.
class Packer {
 public:
  void number(std::int64_t value) {
    std::uint64_t bits = static_cast<std::uint64_t>(value) << 1U ^ (value < 0 ? UINT64_MAX : 0);
    for (; bits >= 0x80; bits >>= 7U) bytes += static_cast<char>(bits | 0x80U);
    bytes += static_cast<char>(bits);
  }
  void numbers(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) number(value);
  }
  void amount(const Amount& amount) { numbers({amount.requests, amount.tokens, amount.cost}); }
  void text(std::string_view text) {
    number(std::ssize(text));
    bytes += text;
  }

  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_{bytes} {}

  std::int64_t number() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      bits |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return static_cast<std::int64_t>(bits >> 1U ^ -(bits & 1U));
  }
  Amount amount() { return {number(), number(), number()}; }
  std::string text() {
    const auto size = static_cast<std::size_t>(number());
    std::string text{bytes_.substr(0, size)};
    bytes_.remove_prefix(text.size());
    return text;
  }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

 private:
  std::string_view bytes_;
};

void add_use(TurnUse& sum, const TurnUse& use) {
  sum.requests += use.requests;
  sum.input += use.input;
  sum.resent += use.resent;
}

}  // namespace

Figures& Figures::operator+=(const Figures& other) {
  for (std::size_t index = 0; index < kFigureCount; ++index) {
    amounts_[index] += other.amounts_[index];
  }
  return *this;
}

Amount Figures::of(Drain drain) const {
  const Figures& self = *this;
  switch (drain) {
    case Drain::amplification:
      return self[Figure::sub_calls] + self[Figure::loops];
    case Drain::reinjection:
      return self[Figure::resent];
    case Drain::verbosity:
      return self[Figure::above_norm] + self[Figure::cut_at_cap];
    case Drain::retries:
      return self[Figure::repeats];
    case Drain::metering:
      break;
  }
  return self[Figure::corrected] + self[Figure::uncorrected];
}

void Breakdown::add_turn(std::int64_t turn, const TurnUse& use) {
  const std::size_t stage = std::bit_width(static_cast<std::uint64_t>(turn - 1));
  add_use(stages[std::min(stage, kStages - 1)], use);
}

void Breakdown::add_session(SessionName session, const Figures& blamed) {
  ByDrain amounts;
  for (std::size_t drain = 0; drain < kDrainCount; ++drain) {
    amounts[drain] = blamed.of(static_cast<Drain>(drain));
  }
  add_session(std::move(session), amounts);
}

void Breakdown::add_session(SessionName session, const ByDrain& amounts) {
  if (sessions_.size() >= kSessionsMax) {
    Sessions kept;
    for (const auto* each : largest_of_each(kSessionsKeptWhenFull)) kept.insert(*each);
    sessions_ = std::move(kept);
  }
  ByDrain& sums = sessions_[std::move(session)];
  for (std::size_t drain = 0; drain < kDrainCount; ++drain) sums[drain] += amounts[drain];
}

Breakdown& Breakdown::operator+=(const Breakdown& other) {
  figures += other.figures;
  for (std::size_t stage = 0; stage < kStages; ++stage) add_use(stages[stage], other.stages[stage]);
  for (const auto& [session, amounts] : other.sessions_) add_session(session, amounts);
  return *this;
}

// By size whatever the sign, since a correction takes tokens back.
Breakdown::Ranked Breakdown::largest(std::size_t drain, std::size_t count) const {
  Ranked ranked;
  for (const auto& each : sessions_) {
    if (each.second[drain] != Amount{}) ranked.push_back(&each);
  }
  const auto size_of = [drain](const Sessions::value_type* each) {
    return std::pair{std::abs(each->second[drain].tokens), std::abs(each->second[drain].cost)};
  };
  const auto is_ahead = [&](const auto* one, const auto* other) {
    const auto order = size_of(one) <=> size_of(other);
    return order == 0 ? one->first < other->first : order > 0;
  };
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count), is_ahead);
  ranked.resize(count);
  return ranked;
}

Breakdown::Ranked Breakdown::largest_of_each(std::size_t count) const {
  Ranked all;
  for (std::size_t drain = 0; drain < kDrainCount; ++drain) {
    std::ranges::copy(largest(drain, count), std::back_inserter(all));
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

std::vector<SessionUse> Breakdown::top_sessions(Drain drain, std::size_t count) const {
  const auto index = static_cast<std::size_t>(drain);
  std::vector<SessionUse> top;
  for (const auto* each : largest(index, count)) top.push_back({each->first, each->second[index]});
  return top;
}

std::string Breakdown::encoded() const {
  Packer packer;
  packer.number(kFigureCount);
  for (const Amount& amount : figures.amounts_) packer.amount(amount);
  for (const TurnUse& use : stages) packer.numbers({use.requests, use.input, use.resent});
  for (const auto* each : largest_of_each(kSessionsStored)) {
    packer.number(each->first.key);
    packer.text(each->first.name);
    packer.number(each->first.conversation);
    for (const Amount& amount : each->second) packer.amount(amount);
  }
  return std::move(packer.bytes);
}

void Breakdown::add_encoded(std::string_view bytes) {
  Unpacker unpacker{bytes};
  const auto count = std::min(static_cast<std::size_t>(unpacker.number()), kFigureCount);
  for (std::size_t index = 0; index < count; ++index) figures.amounts_[index] += unpacker.amount();
  for (TurnUse& use : stages) {
    add_use(use, {unpacker.number(), unpacker.number(), unpacker.number()});
  }
  while (!unpacker.empty()) {
    SessionName session{unpacker.number(), unpacker.text(), unpacker.number()};
    ByDrain amounts;
    for (Amount& amount : amounts) amount = unpacker.amount();
    add_session(std::move(session), amounts);
  }
}

}  // namespace weir
