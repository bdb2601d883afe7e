#pragma once

#include <boost/intrusive/set.hpp>
#include <memory>
#include <optional>

#include "core/loop.h"
#include "http/instant.h"

namespace weir::http {

// Jobs in order of their time. Adding or cancelling one makes no system call.
class TimerQueue {
 public:
  std::unique_ptr<Timer> add(Instant due, Job job);
  [[nodiscard]] std::optional<Instant> earliest() const;
  // Removes the first job that is due at `now`. Null if there is none.
  Job take_due(Instant now);

 private:
  struct Entry final : Timer,
                       boost::intrusive::set_base_hook<
                           boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    Entry(Instant due, Job job) : due{due}, job{std::move(job)} {}
    bool operator<(const Entry& other) const { return due < other.due; }
    Instant due;
    Job job;
  };

  boost::intrusive::multiset<Entry, boost::intrusive::constant_time_size<false>> entries_;
};

}  // namespace weir::http
