#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "http/message.h"

namespace weir::http {

// What is known of a message. Its views are into the parser, not the input.
struct Message {
  std::string_view method;  // Of a request.
  std::string_view target;
  int status = 0;  // Of a response.
  Headers headers;
  bool is_http_1_0 = false;
  bool keep_alive = false;

  bool has_head = false;
  bool complete = false;
  std::optional<std::uint64_t> bytes_to_come;  // Of a body whose length was declared.
  std::string problem;                         // Why it is not valid HTTP.
};

// Parses one HTTP/1 message at a time. The only door to Beast.
class Parser {
 public:
  enum class Kind : std::uint8_t { request, response, response_without_body };

  static std::unique_ptr<Parser> make(Kind kind);
  virtual ~Parser() = default;

  // Takes what it can from the front of `input`, stopping after the head. A body stays where it
  // is: `body` grows over it, and chunks are moved together within the same memory.
  virtual void parse(std::span<char>& input, std::span<char>& body) = 0;
  // Completes a body that ends with the connection.
  virtual void end_input() = 0;
  // Makes what was read of an unfinished head visible.
  virtual void give_up() = 0;
  virtual void start_next() = 0;

  [[nodiscard]] const Message& message() const { return message_; }

 protected:
  Message message_;
};

// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace weir::http
