#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weir::http {

struct SseEvent {
  std::string_view raw;   // The bytes as they came, the closing blank line included.
  std::string_view name;  // Its `event` field.
  std::string_view data;  // Its `data` lines joined. Empty for a comment.
};

// Cuts a stream of server-sent events into events, however it was split and with LF, CRLF or CR
// line ends, in time linear in the stream. The `raw` parts, joined, are the stream.
class SseReader {
 public:
  // `bytes` must stay valid until next() has given nothing.
  void feed(std::string_view bytes);
  // The next whole event, valid until the next call.
  std::optional<SseEvent> next();
  // The size of the unfinished event, for the caller to bound.
  [[nodiscard]] std::size_t pending_bytes() const;
};

}  // namespace weir::http
