#include "redis/connection.h"

#include <fmt/format.h>
#include <hiredis/hiredis.h>

#include "http/dialer.h"

namespace weir::redis {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} * 1024;

Reply copy_of(const redisReply& parsed) {
  Reply reply{.is_error = parsed.type == REDIS_REPLY_ERROR};
  if (parsed.type == REDIS_REPLY_INTEGER) reply.text = std::to_string(parsed.integer);
  if (parsed.str != nullptr) reply.text.assign(parsed.str, parsed.len);
  for (const redisReply* element : std::span{parsed.element, parsed.elements}) {
    reply.elements.push_back(copy_of(*element));
  }
  return reply;
}

}  // namespace

std::string command(std::initializer_list<std::string_view> words) {
  std::string text = fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words) {
    text.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  }
  return text;
}

Task<Result<std::unique_ptr<Connection>>> Connection::open(Server server, bool uses_tls,
                                                           Instant deadline) {
  const http::Endpoint endpoint{.server = {server.host, server.port}, .uses_tls = uses_tls};
  http::Dialer dialer{endpoint, deadline - http::steady_now()};
  auto channel = co_await dialer.dial();
  if (!channel) co_return channel.error();
  co_return std::make_unique<Connection>(std::move(*channel), endpoint.server.text());
}

Connection::Connection(std::unique_ptr<http::Channel> channel, std::string address)
    : channel_{std::move(channel)},
      address_{std::move(address)},
      reader_{redisReaderCreate(), redisReaderFree},
      buffer_(kReadBytes) {}

Task<Result<Reply>> Connection::send(std::string request, Instant deadline) {
  std::string_view unsent = request;
  const http::Pieces pieces{&unsent, 1};
  const http::Fault fault = co_await channel_->write_all(pieces, deadline - http::steady_now());
  if (fault != http::Fault::none) co_return failure("does not take commands");
  co_return co_await receive(deadline);
}

Task<Result<Reply>> Connection::receive(Instant deadline) {
  void* parsed = nullptr;
  while (parsed == nullptr) {
    const http::Fault fault = co_await channel_->readable(deadline);
    if (fault != http::Fault::none) co_return failure("does not answer in time");
    const auto [io, bytes] = channel_->read(buffer_);
    if (io == http::Io::closed || io == http::Io::failed) {
      co_return failure("closed the connection");
    }
    if (redisReaderFeed(reader_.get(), buffer_.data(), bytes) != REDIS_OK ||
        redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
      co_return failure("does not speak Redis's protocol");
    }
  }
  const std::unique_ptr<void, void (*)(void*)> owned{parsed, freeReplyObject};
  co_return copy_of(*static_cast<const redisReply*>(parsed));
}

Task<Result<Reply>> Connection::expect(std::string request, std::string_view what,
                                       Instant deadline) {
  Result<Reply> reply = co_await send(std::move(request), deadline);
  if (!reply || !reply->is_error) co_return reply;
  // Redis quotes the arguments of a command that it does not know, and one may be a password.
  const std::string reason = reply->text.substr(0, reply->text.find(", with args"));
  co_return failure(fmt::format("refused {}: {}", what, reason));
}

Error Connection::failure(std::string_view problem) const {
  return {Cause::storage_unavailable, fmt::format("{} {}", address_, problem)};
}

}  // namespace weir::redis
