#include "quota/wait_lines.h"

namespace weir {

WaitLines::Place::Place(WaitLines& lines, CellId cell, Wakeup& wakeup)
    : lines_{lines}, cell_{cell} {
  const std::scoped_lock lock{lines.mutex_};
  Line& line = lines.lines_[cell];
  position_ = line.insert(line.end(), std::make_shared<Waiter>(Waiter{&Loop::current(), &wakeup}));
  lines.anyone_waits_ = true;
}

WaitLines::Place::~Place() {
  const std::scoped_lock lock{lines_.mutex_};
  (*position_)->wakeup = nullptr;
  Line& line = lines_.lines_[cell_];
  line.erase(position_);
  if (line.empty()) {
    lines_.lines_.erase(cell_);
  } else {
    wake_first(line);
  }
  lines_.anyone_waits_ = !lines_.lines_.empty();
}

bool WaitLines::Place::is_first() const {
  const std::scoped_lock lock{lines_.mutex_};
  return position_ == lines_.lines_.at(cell_).begin();
}

void WaitLines::notify(std::span<const Claim> released) {
  if (!anyone_waits_) return;
  const std::scoped_lock lock{mutex_};
  for (const Claim& claim : released) {
    if (const auto line = lines_.find(claim.cell.id); line != lines_.end()) {
      wake_first(line->second);
    }
  }
}

void WaitLines::wake_first(const Line& line) {
  line.front()->loop->post([waiter = line.front()] {
    if (waiter->wakeup != nullptr) waiter->wakeup->wake();
  });
}

}  // namespace weir
