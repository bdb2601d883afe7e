#include "http/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <vector>

#include "http/reactor.h"

namespace weir::http {
namespace {

// A signal may land on any thread, where little more than a write is safe.
constinit std::atomic<int> signal_pipe{-1};

void send_down_pipe(int signal) {
  const int interrupted_errno = errno;
  [[maybe_unused]] const ssize_t sent = ::write(signal_pipe, &signal, sizeof signal);
  errno = interrupted_errno;
}

class SignalWatch final : Descriptor::Listener {
 public:
  SignalWatch() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
      throw std::system_error{errno, std::generic_category(), "pipe2"};
    }
    fd_ = ends[0];
    signal_pipe = ends[1];
    descriptor_ = Reactor::current().adopt(fd_, *this);
    descriptor_->notify_readable();
  }
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() {
    for (const int signal : signals_) std::signal(signal, SIG_DFL);
    ::close(signal_pipe.exchange(-1));
  }

  void watch(std::initializer_list<int> signals, std::function<void(int)> handler) {
    signals_ = signals;
    handler_ = std::move(handler);
    for (const int signal : signals_) std::signal(signal, send_down_pipe);
  }

 private:
  void on_readable() override {
    for (int signal = 0; ::read(fd_, &signal, sizeof signal) > 0;) {
      Loop::current().post([this, signal] { handler_(signal); });
    }
    descriptor_->notify_readable();
  }
  void on_writable() override {}

  int fd_ = -1;
  std::shared_ptr<Descriptor> descriptor_;
  std::vector<int> signals_;
  std::function<void(int)> handler_;
};

}  // namespace

void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  Reactor::current().local<SignalWatch>().watch(signals, std::move(handler));
}

}  // namespace weir::http
