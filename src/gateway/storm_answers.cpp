#include "gateway/storm_answers.h"

namespace weir {
namespace {

constexpr Micros kAnswerKeptFor = std::chrono::milliseconds{10};
constexpr int kRefusalsOfAStorm = 4;  // Within that time.

}  // namespace

StormAnswers& StormAnswers::of_this_loop() {
  thread_local StormAnswers answers;
  return answers;
}

std::size_t StormAnswers::index_of(const Subject& subject) {
  return (static_cast<std::size_t>(subject.key) * 3 + static_cast<std::size_t>(subject.priority)) %
         kSlots;
}

std::shared_ptr<const StormAnswers::Answer> StormAnswers::find(const Subject& subject,
                                                               Time now) const {
  const Slot& slot = slots_.at(index_of(subject));
  const bool stands = slot.answer && slot.subject == subject && now < slot.true_until &&
                      http::steady_now() < slot.expires;
  return stands ? slot.answer : nullptr;
}

bool StormAnswers::note_refusal(const Subject& subject) {
  Slot& slot = slots_.at(index_of(subject));
  const http::Instant now = http::steady_now();
  if (slot.subject != subject || now >= slot.expires) slot = {subject, now + kAnswerKeptFor};
  return ++slot.refusals >= kRefusalsOfAStorm;
}

void StormAnswers::keep(const Subject& subject, Answer answer, Time true_until) {
  Slot& slot = slots_.at(index_of(subject));
  slot.true_until = true_until;
  slot.answer = std::make_shared<const Answer>(std::move(answer));
}

}  // namespace weir
