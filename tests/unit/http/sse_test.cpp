#include "http/sse.h"

#include <gtest/gtest.h>

#include <vector>

namespace weir::http {
namespace {

using Events = std::vector<std::pair<std::string, std::string>>;

// The events that have a name or data. Also checks that no byte is lost.
Events read(const std::vector<std::string>& parts) {
  SseReader reader;
  Events events;
  std::string fed;
  std::string raw;
  for (std::string part : parts) {
    fed += part;
    reader.feed(part);
    while (const auto event = reader.next()) {
      raw += event->raw;
      if (!event->name.empty() || !event->data.empty()) {
        events.emplace_back(event->name, event->data);
      }
    }
    part.assign(part.size(), '#');
  }
  EXPECT_EQ(raw.append(reader.pending()), fed);
  return events;
}

std::string with_line_end(std::string_view text, std::string_view end) {
  std::string result;
  for (const char c : text) result += c == '\n' ? end : std::string_view{&c, 1};
  return result;
}

TEST(Sse, ReadsTheSameEventsAtEveryPairOfSplits) {
  const Events expected{{"", "a"}, {"two", "b\n\n c"}, {"", "{\"x\": 1}"}};
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string stream = with_line_end(
        "\xEF\xBB\xBF"
        "data: a\n\n: note\n\nevent:two\ndata:b\ndata\ndata:  c\ndatax: no\n\n\n"
        "id: 1\ndata: {\"x\": 1}\n\ndata: cut",
        end);
    for (std::size_t i = 0; i <= stream.size(); ++i) {
      for (std::size_t j = i; j <= stream.size(); ++j) {
        ASSERT_EQ(read({stream.substr(0, i), stream.substr(i, j - i), stream.substr(j)}), expected)
            << i << " " << j;
      }
    }
  }
}

TEST(Sse, GivesAnEventWithItsLastByte) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string stream = with_line_end("data: a\n\n", end);
    SseReader reader;
    for (std::size_t i = 0; i + 1 < stream.size(); ++i) {
      reader.feed({&stream[i], 1});
      ASSERT_FALSE(reader.next());
      EXPECT_EQ(reader.pending_bytes(), i + 1);
    }
    reader.feed({&stream.back(), 1});
    EXPECT_EQ(reader.next().value().raw, stream);
    EXPECT_EQ(reader.pending_bytes(), 0);
  }
}

TEST(Sse, ReadsALongEventInManyParts) {
  std::vector<std::string> parts(2000, std::string(1000, 'x'));
  parts.front() = "data: ";
  parts.back() = "\n\n";
  EXPECT_TRUE(read(parts) == (Events{{"", std::string(1'998'000, 'x')}}));
}

}  // namespace
}  // namespace weir::http
