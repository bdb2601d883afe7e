#include "http/channel.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "http/resources.h"

namespace weir::http {
namespace {

// After either of these, a fast peer lets the loop's other connections have a turn.
constexpr int kReadsInARowMax = 16;
constexpr std::size_t kBytesPerReadMax = std::size_t{512} * 1024;
constexpr std::size_t kPiecesPerWriteMax = 32;
// Copying this much costs less than having the kernel gather it.
constexpr std::size_t kJoinedBytesMax = 4096;

void drop_written(Pieces& pieces, std::size_t bytes) {
  for (; !pieces.empty() && pieces.front().size() <= bytes; pieces = pieces.subspan(1)) {
    bytes -= pieces.front().size();
  }
  if (!pieces.empty()) pieces.front().remove_prefix(bytes);
}

ssize_t send_joined(int fd, Pieces pieces) {
  std::array<char, kJoinedBytesMax> joined;  // NOLINT(*-member-init): filled before use.
  std::size_t size = 0;
  for (const std::string_view piece : pieces)
    size += piece.copy(joined.data() + size, piece.size());
  return ::send(fd, joined.data(), size, MSG_NOSIGNAL);
}

ssize_t send_apart(int fd, Pieces pieces) {
  std::array<iovec, kPiecesPerWriteMax> vectors;  // NOLINT(*-member-init): filled before use.
  msghdr message{.msg_iov = vectors.data(), .msg_iovlen = std::min(pieces.size(), vectors.size())};
  for (std::size_t i = 0; i < message.msg_iovlen; ++i) {
    vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  }
  return ::sendmsg(fd, &message, MSG_NOSIGNAL);
}

int poll_now(int fd, short events) {
  pollfd query{.fd = fd, .events = events};
  ::poll(&query, 1, 0);
  return query.revents;
}

}  // namespace

Channel::Channel(Socket socket)
    : fd_{socket.fd()}, descriptor_{Reactor::current().adopt(fd_, *this)} {
  socket.release();
  ++resources.channels;
}

Channel::~Channel() { --resources.channels; }

Task<Fault> Channel::finish_connecting(Instant deadline) {
  constexpr Interest kWrite{.write = true};
  while (poll_now(fd_, POLLOUT) == 0) {
    const Fault fault = co_await wait(kWrite, deadline);
    if (fault != Fault::none) co_return fault;
  }
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(fd_, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error == 0) co_return Fault::none;
  failure_ = describe_errno(error);
  co_return Fault::broken;
}

Task<Fault> Channel::connect_tls(const std::string& host, Instant deadline) {
  tls_ = TlsSession::connect(fd_, host);
  while (true) {
    const Io io = tls_->shake_hands();
    if (io == Io::done) co_return Fault::none;
    if (io == Io::closed || io == Io::failed) {
      failure_ = tls_->failure();
      co_return Fault::broken;
    }
    may_read_ = false;
    const Interest interest{.read = io == Io::wants_read, .write = io == Io::wants_write};
    const Fault fault = co_await wait(interest, deadline);
    if (fault != Fault::none) co_return fault;
  }
}

Transfer Channel::read(std::span<char> into) {
  const Transfer transfer = tls_ ? tls_->read(into) : receive(into);
  if (tls_ && transfer.io == Io::failed) failure_ = tls_->failure();
  read_wants_write_ = transfer.io == Io::wants_write;
  // The loop reports whatever is left in the socket, but cannot see what TLS has taken from it.
  may_read_ = transfer.io == Io::done &&
              ((tls_ && tls_->has_buffered_input()) ||
               (transfer.bytes == into.size() && ++reads_without_waiting_ < kReadsInARowMax));
  return transfer;
}

Transfer Channel::receive(std::span<char> into) {
  const ssize_t count = ::recv(fd_, into.data(), std::min(into.size(), kBytesPerReadMax), 0);
  if (count < 0) return system_failure(Io::wants_read);
  return {count == 0 ? Io::closed : Io::done, static_cast<std::size_t>(count)};
}

Io Channel::write(Pieces& pieces) {
  drop_written(pieces, 0);
  while (!pieces.empty()) {
    const Transfer transfer = tls_ ? tls_->write(pieces) : send(pieces);
    if (transfer.io == Io::wants_write) return Io::wants_write;
    if (transfer.io != Io::done) {
      if (tls_) failure_ = tls_->failure();
      return Io::failed;
    }
    drop_written(pieces, transfer.bytes);
  }
  return Io::done;
}

Transfer Channel::send(Pieces pieces) {
  std::size_t bytes = 0;
  for (const std::string_view piece : pieces) bytes += piece.size();
  const ssize_t count =
      bytes <= kJoinedBytesMax ? send_joined(fd_, pieces) : send_apart(fd_, pieces);
  if (count < 0) return system_failure(Io::wants_write);
  return {Io::done, static_cast<std::size_t>(count)};
}

Transfer Channel::system_failure(Io if_blocked) {
  if (errno == EAGAIN) return {if_blocked};
  failure_ = describe_errno(errno);
  return {Io::failed};
}

Task<Fault> Channel::write_all(Pieces pieces, Micros patience) {
  constexpr Interest kWrite{.write = true};
  while (true) {
    const Io io = write(pieces);
    if (io != Io::wants_write) co_return io == Io::done ? Fault::none : Fault::broken;
    const Fault fault = co_await wait(kWrite, from_now(patience));
    if (fault != Fault::none) co_return fault;
  }
}

Channel::Wait Channel::readable(Instant deadline) {
  return wait({.read = true, .write = read_wants_write_}, deadline);
}

void Channel::suspend(const Wait& wait, std::coroutine_handle<> waiter) {
  if (wait.interest.read) descriptor_->notify_readable();
  if (wait.interest.write) descriptor_->notify_writable();
  waiter_ = waiter;
  interest_ = wait.interest;
  deadline_ = wait.deadline;
  reads_without_waiting_ = 0;
  set_timer(std::min(deadline_, cutoff_));
}

Fault Channel::end_wait() {
  if (cancelled_) return Fault::cancelled;
  return std::exchange(timed_out_, false) ? Fault::timed_out : Fault::none;
}

// The timer stays set between waits and is only moved earlier, so a busy connection never
// touches it. When it rings too soon it is set again.
void Channel::set_timer(Instant due) {
  if (due >= timer_due_) return;
  timer_due_ = due;
  timer_ = Loop::current().after(due - steady_now(), [this] { on_timer(); });
}

void Channel::on_timer() {
  timer_due_ = Instant::max();
  if (!waiter_) return;
  const Instant due = std::min(deadline_, cutoff_);
  if (due > steady_now()) {
    set_timer(due);
    return;
  }
  timed_out_ = true;
  resume();
}

void Channel::set_cutoff(Instant cutoff) {
  cutoff_ = cutoff;
  if (waiter_) set_timer(cutoff);
}

void Channel::cancel() {
  cancelled_ = true;
  set_cutoff(steady_now());
}

void Channel::on_input(Job job) {
  on_input_ = std::move(job);
  if (on_input_) descriptor_->notify_readable();
}

void Channel::on_readable() {
  may_read_ = true;
  if (waiter_ && interest_.read) {
    resume();
  } else if (on_input_) {
    std::exchange(on_input_, nullptr)();
  }
}

void Channel::on_writable() {
  if (waiter_ && interest_.write) resume();
}

Channel::Peer Channel::peek() const {
  const int events = poll_now(fd_, POLLIN | POLLRDHUP);
  if ((events & ~POLLIN) != 0) return Peer::gone;
  return events == 0 ? Peer::quiet : Peer::talking;
}

bool Channel::all_delivered() const {
  int unconfirmed = 0;
  ::ioctl(fd_, SIOCOUTQ, &unconfirmed);
  return unconfirmed == 0;
}

void Channel::close_output() {
  if (tls_) std::exchange(tls_, nullptr)->say_goodbye();
  ::shutdown(fd_, SHUT_WR);
}

void Channel::reset_on_close() const {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace weir::http
