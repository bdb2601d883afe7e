#include "diagnosis/repeats.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Micros kRepeatsWithin = 5min;
// The official clients wait at least 375 ms before their first retry, and at most 8 s.
constexpr Micros kLeastBackOff = 250ms;
constexpr Micros kFullBackOff = 5s;
constexpr int kAlikePercent = 15;
// Behind a shared prefix, more than a word or an id of difference is a new question.
constexpr int kAlikeBitsBehindPrefix = 11;
constexpr std::uint64_t kAlikeBytesApartMin = 24;

}  // namespace

void Suspects::add(Time admitted, const Amount& amount) {
  amount_ = convict(admitted) + amount;
  bucket_ = bucket_of(admitted);
}

Amount Suspects::convict(Time admitted) {
  const Amount amount = std::exchange(amount_, {});
  return bucket_ == bucket_of(admitted) ? amount : Amount{};
}

Repeats::Kind Repeats::pace_of(const Series& series, Micros wait) {
  if (!series.was_paid) return Kind::needed;
  if (wait < kLeastBackOff) return Kind::storm;
  const bool has_slowed = series.copies == 1 || wait > series.last_wait * 5 / 4;
  if (has_slowed) return Kind::backing_off;
  return wait < kFullBackOff ? Kind::storm : Kind::polling;
}

Repeats::Copy Repeats::add_exact(std::uint64_t request, const Charge& charge) {
  Series& series = series_[request];
  const Micros wait = charge.admitted - series.last_ended;
  Copy copy;
  if (series.copies == 0 || std::chrono::abs(wait) > kRepeatsWithin + charge.duration) {
    series = {};
  } else {
    copy.kind = pace_of(series, wait);
    copy.earlier = series.suspects.convict(charge.admitted);
    if (copy.kind == Kind::backing_off) copy.earlier = {};
    if (copy.kind == Kind::backing_off && series.copies == 1) {
      series.suspects.add(charge.admitted, charge.amount());
    }
  }
  series.last_ended = charge.ended();
  series.last_wait = wait;
  series.was_paid |= charge.outcome != Outcome::provider_error;
  ++series.copies;
  return copy;
}

bool Repeats::are_alike(const Ending& earlier, const RequestShape::Head& head, bool shares_prefix) {
  const EndingSketch& sketch = head.ending;
  // "Go on" carries a conversation forward, however often it is said.
  if (head.replies != earlier.replies && head.ends_briefly && !head.answers_tool) return false;
  const auto [shorter, longer] = std::minmax(sketch.bytes, earlier.sketch.bytes);
  if (longer - shorter > std::max(longer / 20, kAlikeBytesApartMin)) return false;
  int bits = sketch.bits_for(kAlikePercent);
  if (shares_prefix) bits = std::min(bits, kAlikeBitsBehindPrefix);
  return sketch.distance_to(earlier.sketch) <= bits;
}

std::uint32_t Repeats::add_near(std::uint64_t caller, const RequestShape::Head& head, Time admitted,
                                bool shares_prefix) {
  if (head.ending.bytes == 0) return 0;
  std::uint32_t conversation = 0;
  for (const std::uint32_t anchor : head.ending.anchors) {
    const Ending* earlier = endings_.find(fold(caller, anchor));
    if (earlier != nullptr && std::chrono::abs(admitted - earlier->admitted) <= kRepeatsWithin &&
        are_alike(*earlier, head, shares_prefix)) {
      conversation = earlier->conversation;
    }
  }
  const Ending ending{head.ending, admitted, conversation == 0 ? head.opening : conversation,
                      head.replies};
  for (const std::uint32_t anchor : head.ending.anchors) endings_[fold(caller, anchor)] = ending;
  return conversation;
}

}  // namespace weir
