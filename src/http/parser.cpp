#include "http/parser.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cstring>
#include <limits>

namespace weir::http {
namespace {

namespace beast = boost::beast;
using ErrorCode = beast::error_code;
using Text = beast::string_view;

constexpr std::size_t kUsualHeadBytes = 500;
// A connection keeps no more than this from one message to the next.
constexpr std::size_t kKeptHeadBytesMax = 4096;

// A copy of a head, so that the buffer it came in is free to move or go.
class HeadText {
 public:
  void add_request_line(Text method, Text target) {
    text_.append(method).append(target);
    method_size_ = method.size();
    target_size_ = target.size();
  }

  void add_header(Text name, Text value) {
    if (text_.capacity() < kUsualHeadBytes) text_.reserve(kUsualHeadBytes);
    const std::size_t start = text_.size();
    text_.resize(start + name.size() + value.size() + 2);
    char* out = std::ranges::transform(name, &text_[start], absl::ascii_tolower).out;
    *out++ = ':';
    out[value.copy(out, value.size())] = '\n';
    ++header_count_;
  }

  // Views are made last, when the text can no longer move.
  void show_in(Message& message) const {
    std::string_view rest = text_;
    message.method = rest.substr(0, method_size_);
    message.target = rest.substr(method_size_, target_size_);
    rest.remove_prefix(method_size_ + target_size_);
    message.headers.all.clear();
    message.headers.all.reserve(header_count_);
    while (!rest.empty()) {
      const std::size_t colon = rest.find(':');
      const std::size_t end = rest.find('\n', colon);
      message.headers.all.push_back(
          {rest.substr(0, colon), rest.substr(colon + 1, end - colon - 1)});
      rest.remove_prefix(end + 1);
    }
  }

  // Blanks `message` too. Both keep their memory, unless it is unusually much.
  void clear(Message& message) {
    Headers headers = std::move(message.headers);
    message = {};
    headers.all.clear();
    text_.clear();
    method_size_ = target_size_ = header_count_ = 0;
    if (text_.capacity() > kKeptHeadBytesMax) {
      text_.shrink_to_fit();
    } else {
      message.headers = std::move(headers);
    }
  }

 private:
  std::string text_;  // The method, the target, then "name:value\n" for each header.
  std::size_t method_size_ = 0;
  std::size_t target_size_ = 0;
  std::size_t header_count_ = 0;
};

template <bool kIsRequest>
class BeastParser final : public beast::http::basic_parser<kIsRequest> {
 public:
  BeastParser(Message& message, HeadText& head) : message_{message}, head_{head} {
    // The reader applies the limits.
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(boost::none);
  }

  std::size_t parse(std::span<char> input, std::span<char>& body, ErrorCode& error) {
    body_ = &body;
    return this->put(boost::asio::const_buffer{input.data(), input.size()}, error);
  }

 private:
  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    head_.add_request_line(method, target);
    message_.is_http_1_0 = version == 10;
  }

  void on_response_impl(int status, Text /*reason*/, int /*version*/,
                        ErrorCode& /*error*/) override {
    message_.status = status;
  }

  void on_field_impl(beast::http::field field, Text name, Text value,
                     ErrorCode& /*error*/) override {
    if (message_.has_head) return;  // A trailer.
    head_.add_header(name, value);
    // Beast would read such a request as having no body, and the body as the next request.
    if (field == beast::http::field::transfer_encoding &&
        (message_.is_http_1_0 || !beast::iequals(value, "chunked"))) {
      message_.problem = "unsupported Transfer-Encoding";
    }
  }

  void on_header_impl(ErrorCode& /*error*/) override {
    if (!message_.problem.empty()) return;
    head_.show_in(message_);
    message_.has_head = true;
    message_.keep_alive = this->keep_alive();
    if (const auto length = this->content_length()) message_.bytes_to_come = *length;
  }

  std::size_t on_body_impl(Text piece, ErrorCode& /*error*/) override {
    char* start = body_->empty() ? const_cast<char*>(piece.data()) : body_->data();
    char* end = start + body_->size();
    if (end != piece.data()) std::memmove(end, piece.data(), piece.size());
    *body_ = {start, body_->size() + piece.size()};
    if (message_.bytes_to_come) *message_.bytes_to_come -= piece.size();
    return piece.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, ErrorCode& error) override {
    return on_body_impl(piece, error);
  }

  void on_finish_impl(ErrorCode& /*error*/) override { message_.complete = message_.has_head; }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            ErrorCode& /*error*/) override {}

  Message& message_;
  HeadText& head_;
  std::span<char>* body_ = nullptr;
};

template <bool kIsRequest>
class ReusableParser final : public Parser {
 public:
  explicit ReusableParser(bool without_body) : without_body_{without_body} { start_next(); }

  void parse(std::span<char>& input, std::span<char>& body) override {
    ErrorCode error;
    beast_->eager(message_.has_head);
    input = input.subspan(beast_->parse(input, body, error));
    if (error && error != beast::http::error::need_more) message_.problem = error.message();
  }

  void end_input() override {
    if (message_.has_head && beast_->need_eof()) message_.complete = true;
  }

  void give_up() override {
    if (!message_.has_head) head_.show_in(message_);
  }

  void start_next() override {
    head_.clear(message_);
    beast_.emplace(message_, head_);
    beast_->skip(without_body_);
  }

 private:
  bool without_body_;
  HeadText head_;
  std::optional<BeastParser<kIsRequest>> beast_;
};

}  // namespace

std::unique_ptr<Parser> Parser::make(Kind kind) {
  if (kind == Kind::request) return std::make_unique<ReusableParser<true>>(false);
  return std::make_unique<ReusableParser<false>>(kind == Kind::response_without_body);
}

std::string_view reason_phrase(int status) {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  if (known == beast::http::status::unknown) return "Unknown";
  return beast::http::obsolete_reason(known);
}

}  // namespace weir::http
