#include "gateway/call_stats.h"

#include "http/reactor.h"

namespace weir {

std::string_view name_of(CallEnd end) {
  constexpr std::array<std::string_view, 4> kNames{"success", "failed", "rejected", "caller_left"};
  return kNames.at(static_cast<std::size_t>(end));
}

std::string_view name_of(Trouble trouble) {
  constexpr std::array<std::string_view, ServedCalls::kTroubles> kNames{
      "none", "throttled", "failed", "account", "context_window", "content_policy"};
  return kNames.at(static_cast<std::size_t>(trouble));
}

ServedCalls& ServedCalls::operator+=(const ServedCalls& other) {
  for (std::size_t i = 0; i < durations.size(); ++i) durations[i] += other.durations[i];
  for (std::size_t i = 0; i < troubles.size(); ++i) troubles[i] += other.troubles[i];
  first_token += other.first_token;
  return *this;
}

ServedCalls& CallStats::Shard::calls_of(Attempt attempt) {
  return counts.served[attempt.deployment].at(static_cast<std::size_t>(attempt.protocol));
}

// A loop serves one gateway in all its life.
CallStats::Shard& CallStats::own_shard() {
  Shard*& shard = http::Reactor::current().local<Shard*>();
  if (shard == nullptr) {
    const std::scoped_lock lock{shards_mutex_};
    shard = &shards_.emplace_back();
  }
  return *shard;
}

void CallStats::note_refusal(Cause cause, Priority priority) {
  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  ++shard.counts.refused[{cause, priority}];
}

void CallStats::note_trouble(Attempt attempt, Trouble trouble) {
  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  ++shard.calls_of(attempt).troubles.at(static_cast<std::size_t>(trouble));
}

void CallStats::note_end(Attempt last, CallEnd end, Micros duration,
                         std::optional<Micros> first_token) {
  Shard& shard = own_shard();
  const std::scoped_lock lock{shard.mutex};
  ServedCalls& calls = shard.calls_of(last);
  calls.durations.at(static_cast<std::size_t>(end)).add(duration.count());
  if (first_token) calls.first_token.add(first_token->count());
}

CallCounts CallStats::gather() const {
  CallCounts all;
  const std::scoped_lock list_lock{shards_mutex_};
  for (const Shard& shard : shards_) {
    const std::scoped_lock lock{shard.mutex};
    for (const auto& [subject, count] : shard.counts.refused) all.refused[subject] += count;
    for (const auto& [deployment, by_protocol] : shard.counts.served) {
      auto& sums = all.served[deployment];
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += by_protocol[i];
    }
  }
  return all;
}

}  // namespace weir
