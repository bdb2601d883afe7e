#pragma once

#include <sys/epoll.h>

#include <memory>
#include <vector>

#include "http/reactor.h"

namespace weir::http {

// What one loop sleeps on: its sockets, an alarm, and a bell that other threads ring. A socket
// stays watched from one wait to the next, until it is ready with nobody waiting, so a turn of the
// loop is one system call. Through Asio it is three.
class Poller : public std::enable_shared_from_this<Poller> {
 public:
  Poller();  // Throws if the kernel refuses.

  std::shared_ptr<Descriptor> adopt(int fd, Descriptor::Listener& listener);
  // Ends a wait after `delay`, in place of any earlier setting.
  void set_alarm(Micros delay) const;
  // Ends the wait under way, or else the next. From any thread.
  void ring() const;

  // Finds the sockets that are ready.
  void wait(bool may_sleep);
  // Calls their listeners.
  void dispatch(Convoy& convoy);

 private:
  class Watched;

  struct OwnFile {
    OwnFile(int fd, const char* maker);
    OwnFile(const OwnFile&) = delete;
    OwnFile& operator=(const OwnFile&) = delete;
    ~OwnFile();
    int fd;
  };

  OwnFile set_;
  OwnFile alarm_;
  OwnFile bell_;
  std::vector<epoll_event> events_;
  std::vector<std::weak_ptr<Watched>> ready_;
};

}  // namespace weir::http
