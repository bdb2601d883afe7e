#pragma once

#include <coroutine>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "http/instant.h"
#include "http/io.h"
#include "http/reactor.h"
#include "http/socket.h"
#include "http/tls.h"

namespace weir::http {

// Bytes still to be written. Writing moves it along, and trims its first piece.
using Pieces = std::span<std::string_view>;

// A connection on the current loop, with or without TLS. Reads and writes go straight to the
// kernel; only when they cannot does one task at a time wait.
class Channel final : Descriptor::Listener {
 public:
  struct Interest {
    bool read = false;
    bool write = false;
  };

  // Gives none, timed_out or cancelled. None promises nothing: try, and wait again if need be.
  struct Wait {
    [[nodiscard]] bool await_ready() const {
      return channel.cancelled_ || (interest.read && channel.may_read_);
    }
    void await_suspend(std::coroutine_handle<> waiter) const { channel.suspend(*this, waiter); }
    [[nodiscard]] Fault await_resume() const { return channel.end_wait(); }

    Channel& channel;
    Interest interest;
    Instant deadline;
  };

  explicit Channel(Socket socket);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // These end the attempt that Socket::start_connecting began.
  Task<Fault> finish_connecting(Instant deadline);
  Task<Fault> connect_tls(const std::string& host, Instant deadline);
  void serve_tls(const TlsContext& identity) { tls_ = TlsSession::serve(fd_, identity); }

  // False if a read would most likely find nothing.
  [[nodiscard]] bool may_read() const { return may_read_; }
  Transfer read(std::span<char> into);
  // Gives done, wants_write or failed.
  Io write(Pieces& pieces);
  // `patience` is how long the peer may take nothing.
  Task<Fault> write_all(Pieces pieces, Micros patience);
  // What the last failed read, write or attempt to connect ran into.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  Wait readable(Instant deadline);
  Wait wait(Interest interest, Instant deadline) { return {*this, interest, deadline}; }
  // No wait, the present one included, lasts past this.
  void set_cutoff(Instant cutoff);
  // Ends the present wait, from the loop, and fails all later ones.
  void cancel();

  // Runs `job` once, when there may be input that nobody waits for. Null clears it.
  void on_input(Job job);

  enum class Peer : std::uint8_t { quiet, talking, gone };
  // Looks without reading.
  [[nodiscard]] Peer peek() const;
  // Whether the peer's kernel has confirmed every byte written.
  [[nodiscard]] bool all_delivered() const;

  // Tells the peer that nothing more comes. Later reads give raw bytes, only fit to discard.
  void close_output();
  // Makes closing a reset, which the peer cannot take for the end of a message.
  void reset_on_close() const;

 private:
  void on_readable() override;
  void on_writable() override;
  void suspend(const Wait& wait, std::coroutine_handle<> waiter);
  Fault end_wait();
  void resume() { std::exchange(waiter_, {}).resume(); }
  void set_timer(Instant due);
  void on_timer();
  Transfer receive(std::span<char> into);
  Transfer send(Pieces pieces);
  Transfer system_failure(Io if_blocked);

  int fd_;
  std::shared_ptr<Descriptor> descriptor_;
  std::unique_ptr<TlsSession> tls_;
  std::string failure_;

  std::coroutine_handle<> waiter_;
  Interest interest_;
  Job on_input_;

  Instant deadline_ = Instant::max();
  Instant cutoff_ = Instant::max();
  Instant timer_due_ = Instant::max();
  std::unique_ptr<Timer> timer_;

  int reads_without_waiting_ = 0;
  bool may_read_ = false;
  bool read_wants_write_ = false;
  bool timed_out_ = false;
  bool cancelled_ = false;
};

}  // namespace weir::http
