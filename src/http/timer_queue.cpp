#include "http/timer_queue.h"

namespace weir::http {

std::unique_ptr<Timer> TimerQueue::add(Instant due, Job job) {
  auto entry = std::make_unique<Entry>(due, std::move(job));
  entries_.insert(*entry);
  return entry;
}

std::optional<Instant> TimerQueue::earliest() const {
  if (entries_.empty()) return std::nullopt;
  return entries_.begin()->due;
}

Job TimerQueue::take_due(Instant now) {
  if (entries_.empty() || entries_.begin()->due > now) return nullptr;
  Job job = std::move(entries_.begin()->job);
  entries_.erase(entries_.begin());
  return job;
}

}  // namespace weir::http
