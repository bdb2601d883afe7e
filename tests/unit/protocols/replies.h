#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.h"
#include "protocols/response.h"

// Feeds a provider's replies to a Response as the gateway does.
namespace weir {

inline void PrintTo(const TokenUsage& usage, std::ostream* out) {
  *out << "input " << usage.input << " (" << usage.cached << ' ' << usage.cache_write << ' '
       << usage.cache_write_hour << ' ' << usage.audio_input << ") output " << usage.output << " ("
       << usage.reasoning << ' ' << usage.audio_output << ") searches " << usage.searches;
}

namespace replies {

using Part = Response::Part;
using Parts = std::vector<Part>;
using Events = std::vector<std::string>;  // Each without its closing blank line.

struct Reply {
  std::unique_ptr<Response> response;
  Parts parts;

  const Response* operator->() const { return response.get(); }
  [[nodiscard]] Part last() const { return parts.back(); }
};

inline std::int64_t tokens(std::string_view text) { return count_tokens(Vocabulary::o200k, text); }

inline std::string unnamed(std::string_view json) { return "data: " + std::string{json}; }

// An event whose name is also its `type`. `fields` starts with a comma.
inline std::string typed(const std::string& type, const std::string& fields = "") {
  return "event: " + type + "\ndata: {\"type\":\"" + type + "\"" + fields + "}";
}

inline Reply whole(Protocol protocol, std::string_view body, char padding = '}') {
  std::vector<char> padded(body.size() + http::kBodyPadding, padding);
  body.copy(padded.data(), body.size());
  Reply reply{Response::make(protocol, Vocabulary::o200k)};
  reply.parts = {reply.response->read_whole({padded.data(), body.size()})};
  return reply;
}

inline std::string wire(const Events& events, std::string_view line_end = "\n") {
  std::string bytes;
  for (const std::string& event : events) {
    for (const char byte : event + "\n\n")
      bytes += byte == '\n' ? line_end : std::string_view{&byte, 1};
  }
  return bytes;
}

inline Reply read_split(Protocol protocol, std::string_view bytes, std::size_t split = 0) {
  Reply reply{Response::make(protocol, Vocabulary::o200k)};
  http::SseReader reader;
  for (const std::string_view part : {bytes.substr(0, split), bytes.substr(split)}) {
    const std::vector<char> exact(part.begin(), part.end());  // So that ASan sees a read past it.
    reader.feed({exact.data(), exact.size()});
    while (const auto event = reader.next())
      reply.parts.push_back(reply.response->read_event(*event));
  }
  return reply;
}

inline auto outcome_of(const Reply& reply) {
  return std::tuple{
      reply.parts, reply->usage(),        reply->usage_is_current(), reply->count_output(),
      reply->id(), reply->service_tier(), reply->restated_error()};
}

// Also checks that neither the line ends nor where the stream is split make a difference.
inline Reply stream(Protocol protocol, const Events& events) {
  Reply reply = read_split(protocol, wire(events));
  EXPECT_EQ(reply.parts.size(), events.size());
  const auto expected = outcome_of(reply);
  for (const std::string_view line_end : {"\n", "\r\n"}) {
    const std::string bytes = wire(events, line_end);
    for (std::size_t split = 0; split <= bytes.size(); ++split) {
      if (outcome_of(read_split(protocol, bytes, split)) == expected) continue;
      ADD_FAILURE() << "differs when split at " << split << " of " << bytes;
      return reply;
    }
  }
  return reply;
}

inline void expect_charge(const Reply& reply, const TokenUsage& usage) {
  EXPECT_EQ(reply->usage(), usage);
  EXPECT_TRUE(reply->usage_is_current());
}

}  // namespace replies
}  // namespace weir
