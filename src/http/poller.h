#pragma once

#include <sys/epoll.h>

#include <memory>
#include <vector>

#include "http/reactor.h"

namespace weir::http {

// The sockets of one loop, in an epoll set of their own. Asio makes a system call for each wait;
// here a socket stays watched from one wait to the next, until it is ready with nobody waiting.
class Poller : public std::enable_shared_from_this<Poller> {
 public:
  Poller();  // Throws if the kernel refuses.
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  // Readable when dispatch() has work.
  [[nodiscard]] int fd() const { return fd_; }
  std::shared_ptr<Descriptor> adopt(int fd, Descriptor::Listener& listener);
  // Calls the listeners of all sockets that are ready.
  void dispatch(Convoy& convoy);

 private:
  class Watched;

  int fd_;
  std::vector<epoll_event> events_;
  std::vector<std::weak_ptr<Watched>> ready_;
};

}  // namespace weir::http
