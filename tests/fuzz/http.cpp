#include <fmt/core.h>

#include <string>
#include <utility>

#include "fuzz.h"
#include "http/parser.h"

namespace weir::fuzz {
namespace {

using http::Parser;

std::string text_of(const http::Message& message, std::span<const char> body) {
  std::string text = fmt::format("{} {} {} {}\n", message.method, message.target, message.status,
                                 message.keep_alive);
  for (const auto& [name, value] : message.headers.all) {
    // Either would let a value that is passed on start a header of its own.
    require(value.find_first_of("\r\n") == std::string_view::npos, value);
    require(!name.empty() && name.find_first_of("\r\n :") == std::string_view::npos, name);
    text += fmt::format("{}:{}\n", name, value);
  }
  return text.append("\n").append(body.begin(), body.end());
}

// The whole messages of a connection, up to its first fault. Drives the parser as http::Reader
// does.
std::vector<std::string> messages_read(Parser::Kind kind, std::string_view stream,
                                       const std::vector<std::string_view>& pieces) {
  const std::unique_ptr<Parser> parser = Parser::make(kind);
  const http::Message& message = parser->message();
  std::vector<char> buffer{stream.begin(), stream.end()};
  std::span<char> unparsed = std::span{buffer}.first(0);
  std::span<char> body;
  std::vector<std::string> messages;
  for (const std::string_view piece : pieces) {
    unparsed = {unparsed.data(), unparsed.size() + piece.size()};
    while (!unparsed.empty()) {
      if (!message.has_head) parser->parse(unparsed, body);
      if (message.has_head && !message.complete && !unparsed.empty() && message.problem.empty()) {
        parser->parse(unparsed, body);
      }
      if (!message.problem.empty()) return messages;
      if (!message.complete) break;
      messages.push_back(text_of(message, std::exchange(body, {})));
      parser->start_next();
    }
  }
  parser->end_input();
  if (message.complete) messages.push_back(text_of(message, body));
  parser->give_up();
  return messages;
}

}  // namespace

void fuzz_http(std::string_view input) {
  for (const Parser::Kind kind : {Parser::Kind::request, Parser::Kind::response}) {
    require(messages_read(kind, input, {input}) == messages_read(kind, input, pieces_of(input)));
  }
}

}  // namespace weir::fuzz
