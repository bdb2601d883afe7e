#include "http/poller.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace weir::http {
namespace {

// A turn takes all that is ready, so that a timer's lateness shows how long a request waits.
constexpr std::size_t kEventsPerTurnMax = 8192;

[[noreturn]] void throw_refusal_of(const char* call) {
  throw std::system_error{errno, std::generic_category(), call};
}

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
    if (::epoll_ctl(poller_->set_.fd, events == 0 ? EPOLL_CTL_DEL : change, fd_, &event) != 0) {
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

Poller::OwnFile::OwnFile(int fd, const char* maker) : fd{fd} {
  if (fd < 0) throw_refusal_of(maker);
}

Poller::OwnFile::~OwnFile() { ::close(fd); }

Poller::Poller()
    : set_{::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"},
      alarm_{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create"},
      bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"},
      events_(kEventsPerTurnMax) {
  // Each ring is an edge, so neither ever has to be read.
  epoll_event edges{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
  for (const int fd : {alarm_.fd, bell_.fd}) {
    if (::epoll_ctl(set_.fd, EPOLL_CTL_ADD, fd, &edges) != 0) throw_refusal_of("epoll_ctl");
  }
}

void Poller::set_alarm(Micros delay) const {
  const auto [seconds, micros] = std::div(std::max(delay, Micros{1}).count(), std::micro::den);
  const itimerspec once{.it_value = {seconds, micros * 1000}};  // Zero would turn it off.
  ::timerfd_settime(alarm_.fd, 0, &once, nullptr);
}

void Poller::ring() const { ::eventfd_write(bell_.fd, 1); }

std::shared_ptr<Descriptor> Poller::adopt(int fd, Descriptor::Listener& listener) {
  auto watched = std::make_shared<Watched>(shared_from_this(), fd, listener);
  if (!watched->watch(EPOLLIN)) throw_refusal_of("epoll_ctl");
  watched->is_owner = true;
  return watched;
}

void Poller::wait(bool may_sleep) {
  const int count =
      ::epoll_wait(set_.fd, events_.data(), static_cast<int>(events_.size()), may_sleep ? -1 : 0);
  ready_.clear();
  for (int i = 0; i < count; ++i) {
    auto* watched = static_cast<Watched*>(events_[i].data.ptr);
    ready_.push_back(watched != nullptr ? watched->weak_from_this() : std::weak_ptr<Watched>{});
  }
}

void Poller::dispatch(Convoy& convoy) {
  convoy.run(ready_.size(), [this](std::size_t i) {
    Watched* watched = ready_[i].lock().get();
    if (watched != nullptr) watched->deliver(events_[i].events);
  });
}

}  // namespace weir::http
