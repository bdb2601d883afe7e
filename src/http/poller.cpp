#include "http/poller.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace weir::http {
namespace {

// A turn takes all that is ready, so that a timer's lateness shows how long a request waits.
constexpr std::size_t kEventsPerTurnMax = 8192;

}  // namespace

class Poller::Watched final : public Descriptor, public std::enable_shared_from_this<Watched> {
 public:
  Watched(std::shared_ptr<Poller> poller, int fd, Listener& listener)
      : poller_{std::move(poller)}, fd_{fd}, listener_{listener} {}
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched() override {
    if (is_owner) ::close(fd_);
  }

  void notify_readable() override { want(EPOLLIN); }
  void notify_writable() override { want(EPOLLOUT); }

  bool watch(std::uint32_t events) {
    const int change = watched_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    epoll_event event{.events = events, .data = {.ptr = this}};
    if (::epoll_ctl(poller_->fd_, events == 0 ? EPOLL_CTL_DEL : change, fd_, &event) != 0) {
      return false;
    }
    watched_ = events;
    return true;
  }

  // A listener may destroy the descriptor, so nothing follows its call. What is left over is
  // reported again in the next turn.
  void deliver(std::uint32_t events) {
    if ((events & (EPOLLERR | EPOLLHUP)) != 0) events = watched_;
    if ((events & watched_ & ~wanted_) != 0) watch(wanted_);
    if ((events & wanted_ & EPOLLOUT) != 0) {
      wanted_ &= ~EPOLLOUT;
      listener_.on_writable();
    } else if ((events & wanted_ & EPOLLIN) != 0) {
      wanted_ &= ~EPOLLIN;
      listener_.on_readable();
    }
  }

  bool is_owner = false;

 private:
  // If the kernel has no room for it, the wait ends at its timeout.
  void want(std::uint32_t event) {
    wanted_ |= event;
    if ((watched_ & event) == 0) watch(watched_ | event);
  }

  std::shared_ptr<Poller> poller_;  // A descriptor may outlive its loop.
  int fd_;
  Listener& listener_;
  std::uint32_t watched_ = 0;
  std::uint32_t wanted_ = 0;
};

Poller::Poller() : fd_{::epoll_create1(EPOLL_CLOEXEC)}, events_(kEventsPerTurnMax) {
  if (fd_ < 0) throw std::system_error{errno, std::generic_category(), "epoll_create1"};
}

Poller::~Poller() { ::close(fd_); }

std::shared_ptr<Descriptor> Poller::adopt(int fd, Descriptor::Listener& listener) {
  auto watched = std::make_shared<Watched>(shared_from_this(), fd, listener);
  if (!watched->watch(EPOLLIN))
    throw std::system_error{errno, std::generic_category(), "epoll_ctl"};
  watched->is_owner = true;
  return watched;
}

void Poller::dispatch(Convoy& convoy) {
  const int count = ::epoll_wait(fd_, events_.data(), static_cast<int>(events_.size()), 0);
  ready_.clear();
  for (int i = 0; i < count; ++i) {
    ready_.push_back(static_cast<Watched*>(events_[i].data.ptr)->weak_from_this());
  }
  convoy.run(ready_.size(), [this](std::size_t i) {
    Watched* watched = ready_[i].lock().get();
    if (watched != nullptr) watched->deliver(events_[i].events);
  });
}

}  // namespace weir::http
