#include "overload/load.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "http/instant.h"
#include "http/reactor.h"
#include "http/resources.h"
#include "overload/shedding.h"

namespace weir {
namespace {

constexpr Micros kSampleInterval = LagMeter::kInterval;

std::int64_t usable_memory() {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::int64_t limit = 0; std::ifstream{file} >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

// Samples the delays while calls keep coming, and sleeps when they stop.
class LoopWatch {
 public:
  void note_call(const std::function<Micros()>& read_ledger_lag) {
    has_calls_ = true;
    if (!timer_) sample(read_ledger_lag);
  }

  Shedder shedder;
  LagMeter loop;
  Micros ledger_lag{0};

 private:
  void sample(const std::function<Micros()>& read_ledger_lag) {
    ledger_lag = read_ledger_lag();
    const http::Instant due = http::from_now(kSampleInterval);
    timer_ = Loop::current().after(kSampleInterval, [this, due, &read_ledger_lag] {
      loop.note(std::max(http::steady_now() - due, Micros{0}));
      if (std::exchange(has_calls_, false) || loop.lag() > kSampleInterval) {
        sample(read_ledger_lag);
      } else {
        timer_.reset();
      }
    });
  }

  std::unique_ptr<Timer> timer_;
  bool has_calls_ = false;
};

}  // namespace

Load::Load(std::function<Micros()> ledger_lag)
    : ledger_lag_{std::move(ledger_lag)}, default_buffer_budget_{usable_memory() / 4} {}

bool Load::Slot::admits(Priority priority, const OverloadConfig& config) const {
  auto& watch = http::Reactor::current().local<LoopWatch>();
  watch.note_call(load_.ledger_lag_);
  const LoadSignals signals{
      .calls = {others_, config.max_in_flight},
      .buffered_bytes = {http::resources.large_buffer_bytes,
                         config.max_buffered_bytes.value_or(load_.default_buffer_budget_)},
      .descriptors = {http::resources.descriptors(), http::resources.descriptor_limit},
      .loop_lag = watch.loop.lag(),
      .ledger_lag = watch.ledger_lag};
  return watch.shedder.admits(load_percent(signals), priority, config.steps);
}

Error shed_error(Priority priority) {
  return {Cause::overloaded,
          fmt::format("The gateway is overloaded and is shedding calls of {} priority. This one "
                      "cost nothing; please try again shortly.",
                      name_of(priority)),
          "", std::chrono::seconds{1}};
}

}  // namespace weir
