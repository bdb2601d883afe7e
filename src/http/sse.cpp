#include "http/sse.h"

#include <algorithm>
#include <utility>

namespace weir::http {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The first CR or LF, or the text's size. Two quick searches, over a window so that a stream with
// only one of the two is not searched to its end for each line.
std::size_t find_line_end(std::string_view text, std::size_t from) {
  constexpr std::size_t kWindow = 512;
  for (; from < text.size(); from += kWindow) {
    const std::string_view window = text.substr(from, kWindow);
    const std::size_t lf = window.find('\n');
    const std::size_t end = std::min(lf, window.substr(0, lf).find('\r'));
    if (end != std::string_view::npos) return from + end;
  }
  return text.size();
}

std::optional<std::string_view> value_of(std::string_view field, std::string_view line) {
  if (!line.starts_with(field)) return std::nullopt;
  line.remove_prefix(field.size());
  if (line.empty()) return line;
  if (line.front() != ':') return std::nullopt;
  return line.substr(line.starts_with(": ") ? 2 : 1);
}

}  // namespace

void SseReader::feed(std::string_view bytes) { input_ = bytes; }

std::string_view SseReader::pending() const {
  return carried_given_ ? std::string_view{} : carried_;
}

std::optional<SseEvent> SseReader::next() {
  if (std::exchange(carried_given_, false)) carried_.clear();
  const auto end = find_event_end();
  const std::string_view taken = input_.substr(0, end.value_or(input_.size()));
  input_.remove_prefix(taken.size());
  if (end && carried_.empty()) return read_fields(taken);
  carried_ += taken;
  if (!end) return std::nullopt;
  carried_given_ = true;
  return read_fields(carried_);
}

std::optional<std::size_t> SseReader::find_event_end() {
  std::size_t at = 0;
  while (at < input_.size()) {
    if (place_ == Place::after_cr || place_ == Place::after_closing_cr) {
      ends_with_crlf_ = input_[at] == '\n';
      if (ends_with_crlf_) ++at;
      if (std::exchange(place_, Place::line_start) == Place::after_closing_cr) return at;
      continue;
    }
    const std::size_t end = find_line_end(input_, at);
    const bool blank = place_ == Place::line_start && end == at;
    at = end + 1;
    if (end == input_.size()) {
      place_ = Place::in_line;
    } else if (input_[end] == '\r') {
      place_ = blank ? Place::after_closing_cr : Place::after_cr;
    } else {
      place_ = Place::line_start;
      ends_with_crlf_ = false;
      if (blank) return at;
    }
  }
  // A closing CR waits for its LF only in a stream that has been sending one.
  if (place_ != Place::after_closing_cr || ends_with_crlf_) return std::nullopt;
  place_ = Place::line_start;
  return input_.size();
}

SseEvent SseReader::read_fields(std::string_view raw) {
  SseEvent event{.raw = raw};
  if (std::exchange(first_event_, false) && raw.starts_with(kByteOrderMark)) {
    raw.remove_prefix(kByteOrderMark.size());
  }
  int data_lines = 0;
  for (std::size_t at = 0; at < raw.size();) {
    const std::string_view line = raw.substr(at, find_line_end(raw, at) - at);
    at += line.size() + 1;
    if (const auto data = value_of("data", line)) {
      if (++data_lines == 2) joined_ = event.data;
      event.data = data_lines == 1 ? *data : joined_.append("\n").append(*data);
    } else if (const auto name = value_of("event", line)) {
      event.name = *name;
    }
  }
  return event;
}

}  // namespace weir::http
