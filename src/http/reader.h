#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/task.h"
#include "http/buffer.h"
#include "http/channel.h"
#include "http/parser.h"

namespace weir::http {

// How long a peer may keep a reader waiting. It starts with `longest`, and each byte of body earns
// `per_byte` back, so a peer that trickles runs out as surely as one that stops.
struct Patience {
  Micros longest;
  Micros per_byte{0};
};

// Reads messages from a channel and parses them where they land. Its buffer grows with what
// arrives, and goes back to the pool during any wait with nothing to keep.
class Reader {
 public:
  enum class Until : std::uint8_t { first_byte, head, some_body, whole_body, body_discarded };

  Reader(Parser::Kind kind, std::size_t max_head_bytes);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  // Informational responses are skipped. Any fault but a timeout, a cancellation or
  // body_too_large is final.
  Task<Fault> read(Channel& channel, Until goal, Patience patience,
                   std::size_t max_body_bytes = std::numeric_limits<std::size_t>::max());
  // Has read() drop a body that would take the process's large buffers past this, with no_memory.
  void keep_within(std::int64_t buffer_budget) { buffer_budget_ = buffer_budget; }
  // Reads once, without waiting.
  void receive(Channel& channel);

  [[nodiscard]] const Message& message() const { return parser_->message(); }
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  // Whether bytes have come that are not part of the message.
  [[nodiscard]] bool has_surplus() const { return !unparsed_.empty(); }

  // What has come of the body and was not dropped, followed by kBodyPadding. Reading may move it.
  [[nodiscard]] std::string_view body() const;
  void drop_body() { body_ = {}; }
  // Also gives its memory back to the system, unless the next message has begun to arrive.
  void free_body() {
    drop_body();
    if (!has_surplus()) buffer_.wipe();
    park();
  }
  // Shows what has come of a head that will never be whole.
  void give_up() { parser_->give_up(); }
  void start_next();

 private:
  [[nodiscard]] std::optional<Fault> outcome(Until goal, std::size_t max_body_bytes) const;
  Fault drop_for_want_of_memory();
  void accept(Transfer transfer);
  void parse();
  void parse_head();
  void park();
  std::span<char> free_space();  // Empty if there is no memory for it.
  [[nodiscard]] std::size_t wanted_size() const;
  [[nodiscard]] bool may_grow_to(std::size_t size) const;
  void move_to_front(std::size_t size);

  std::unique_ptr<Parser> parser_;
  std::size_t max_head_bytes_;
  std::size_t head_bytes_ = 0;
  std::optional<std::int64_t> buffer_budget_;
  Fault fault_ = Fault::none;
  bool has_begun_ = false;
  bool streaming_ = false;

  // Both spans lie in the buffer, in this order, and free space follows. Without a buffer,
  // `unparsed_` lies in `scraps_`: a chunk's last CRLF is only parsed with the next chunk.
  Buffer buffer_;
  std::span<char> body_;
  std::span<char> unparsed_;
  std::array<char, 16> scraps_{};
};

}  // namespace weir::http
