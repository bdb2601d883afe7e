#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>
#include <mutex>
#include <string>

#include "core/histogram.h"
#include "core/protocol.h"
#include "core/result.h"
#include "core/units.h"
#include "routing/trouble.h"

namespace weir {

// In microseconds: OpenTelemetry's advice for GenAI, continued for calls that take minutes.
inline constexpr auto kDurationBounds = std::to_array<std::int64_t>(
    {10'000, 20'000, 40'000, 80'000, 160'000, 320'000, 640'000, 1'280'000, 2'560'000, 5'120'000,
     10'240'000, 20'480'000, 40'960'000, 81'920'000, 163'840'000, 327'680'000, 655'360'000});
inline constexpr auto kFirstTokenBounds = std::to_array<std::int64_t>(
    {1'000, 5'000, 10'000, 20'000, 40'000, 60'000, 80'000, 100'000, 250'000, 500'000, 750'000,
     1'000'000, 2'500'000, 5'000'000, 7'500'000, 10'000'000, 30'000'000, 60'000'000});

// How a call that reached a provider ended.
enum class CallEnd : std::uint8_t {
  success,
  failed,
  rejected,  // By the provider, for something in the request.
  caller_left,
};
inline constexpr std::array kCallEnds{CallEnd::success, CallEnd::failed, CallEnd::rejected,
                                      CallEnd::caller_left};
// Those that are the deployment's fault.
inline constexpr std::array kFaults{Trouble::throttled, Trouble::failed, Trouble::account};
std::string_view name_of(CallEnd end);
std::string_view name_of(Trouble trouble);

// The calls of one deployment in one protocol.
struct ServedCalls {
  static constexpr std::size_t kTroubles = static_cast<std::size_t>(Trouble::content_policy) + 1;

  std::array<Histogram<kDurationBounds>, kCallEnds.size()> durations;
  Histogram<kFirstTokenBounds> first_token;
  std::array<std::int64_t, kTroubles> troubles{};

  [[nodiscard]] const Histogram<kDurationBounds>& duration(CallEnd end) const {
    return durations.at(static_cast<std::size_t>(end));
  }
  ServedCalls& operator+=(const ServedCalls& other);
};

// Nothing that a caller chooses is a key here, so the size is bounded by the config's.
struct CallCounts {
  absl::flat_hash_map<std::string, std::array<ServedCalls, kProtocols.size()>> served;  // By id.
  absl::flat_hash_map<std::pair<Cause, Priority>, std::int64_t> refused;
};

// Counts this node's model calls since it started. Each loop counts by itself, under a lock that
// only gather() ever contends for.
class CallStats {
 public:
  struct Attempt {
    const std::string& deployment;
    Protocol protocol;
  };

  // These are for a loop's thread.
  void note_refusal(Cause cause, Priority priority);
  // An attempt that went wrong, whether or not another followed.
  void note_trouble(Attempt attempt, Trouble trouble);
  void note_end(Attempt last, CallEnd end, Micros duration, std::optional<Micros> first_token);

  [[nodiscard]] CallCounts gather() const;

 private:
  struct Shard {
    mutable std::mutex mutex;
    CallCounts counts;

    ServedCalls& calls_of(Attempt attempt);
  };

  Shard& own_shard();

  mutable std::mutex shards_mutex_;
  std::list<Shard> shards_;
};

}  // namespace weir
