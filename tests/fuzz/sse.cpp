#include "http/sse.h"

#include <absl/strings/str_replace.h>

#include <string>
#include <utility>

#include "fuzz.h"

namespace weir::fuzz {
namespace {

using NamedData = std::vector<std::pair<std::string, std::string>>;

// As the HTML standard describes it, a line at a time. Events that say nothing are left out.
NamedData events_by_the_standard(std::string_view stream) {
  if (stream.starts_with("\xEF\xBB\xBF")) stream.remove_prefix(3);
  const std::string text = absl::StrReplaceAll(std::string{stream}, {{"\r\n", "\n"}, {"\r", "\n"}});
  NamedData events;
  std::string name;
  std::string data;
  for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos;
       at = end + 1) {
    const std::string line = text.substr(at, end - at);
    const std::string field = line.substr(0, line.find(':'));
    std::string value = line.substr(std::min(field.size() + 1, line.size()));
    if (value.starts_with(' ')) value.erase(0, 1);
    if (field == "event") name = value;
    if (field == "data") data.append(value).append("\n");
    if (!line.empty()) continue;
    if (!data.empty()) data.pop_back();
    if (name.empty() && data.empty()) continue;
    events.emplace_back(std::exchange(name, {}), std::exchange(data, {}));
  }
  return events;
}

NamedData events_read(std::string_view stream, const std::vector<std::string_view>& pieces) {
  http::SseReader reader;
  NamedData events;
  std::string passed_on;
  for (const std::string_view piece : pieces) {
    const ExactCopy bytes{piece};
    reader.feed(bytes.view());
    while (const auto event = reader.next()) {
      passed_on += event->raw;
      if (!event->name.empty() || !event->data.empty())
        events.emplace_back(event->name, event->data);
    }
  }
  require(passed_on.append(reader.pending()) == stream);
  return events;
}

}  // namespace

void fuzz_sse(std::string_view input) {
  if (input.ends_with('\r')) return;  // The reader may rightly wait for the LF.
  const NamedData expected = events_by_the_standard(input);
  require(events_read(input, {input}) == expected);
  require(events_read(input, pieces_of(input)) == expected);
}

}  // namespace weir::fuzz
