#pragma once

#include <cstddef>
#include <cstdint>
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
  [[nodiscard]] std::size_t pending_bytes() const { return pending().size(); }
  // The unfinished event, once next() has given nothing.
  [[nodiscard]] std::string_view pending() const;

 private:
  // Where the scan stands after the last byte seen.
  enum class Place : std::uint8_t { line_start, in_line, after_cr, after_closing_cr };

  std::optional<std::size_t> find_event_end();
  SseEvent read_fields(std::string_view raw);

  std::string_view input_;
  std::string carried_;  // The start of an event that earlier input left unfinished.
  std::string joined_;   // The data of an event with several data lines.
  Place place_ = Place::line_start;
  bool carried_given_ = false;
  bool ends_with_crlf_ = false;  // How the last line ended.
  bool first_event_ = true;
};

}  // namespace weir::http
