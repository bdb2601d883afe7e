#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "core/loop.h"
#include "limits/claim.h"

namespace weir {

// Calls that wait for others' holds on a cell, first come first woken. Thread-safe.
class WaitLines {
  struct Waiter {
    Loop* loop;
    Wakeup* wakeup;  // Null once it has left. Touched only on `loop`.
  };
  using Line = std::list<std::shared_ptr<Waiter>>;

 public:
  // Leaving wakes the next in line, so freed room is offered to one call at a time.
  class Place {
   public:
    Place(WaitLines& lines, CellId cell, Wakeup& wakeup);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    [[nodiscard]] CellId cell() const { return cell_; }
    [[nodiscard]] bool is_first() const;

   private:
    WaitLines& lines_;
    CellId cell_;
    Line::iterator position_;
  };

  // Wakes the first in line at each of these cells.
  void notify(std::span<const Claim> released);

 private:
  static void wake_first(const Line& line);

  std::mutex mutex_;
  absl::flat_hash_map<CellId, Line> lines_;
  std::atomic<bool> anyone_waits_{false};
};

}  // namespace weir
