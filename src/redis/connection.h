#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "http/channel.h"
#include "redis/settings.h"

struct redisReader;

namespace weir::redis {

using http::Instant;

struct Reply {
  bool is_error = false;
  std::string text;  // A number too comes as text.
  std::vector<Reply> elements;
};

// A command in RESP.
std::string command(std::initializer_list<std::string_view> words);

// One connection on the current loop, with one command at a time. After a failure it is of no use.
class Connection {
 public:
  static Task<Result<std::unique_ptr<Connection>>> open(Server server, bool uses_tls,
                                                        Instant deadline);
  Connection(std::unique_ptr<http::Channel> channel, std::string address);

  // Gives Redis's own errors as replies.
  Task<Result<Reply>> send(std::string request, Instant deadline);
  // Gives them as errors, which say that Redis refused `what`.
  Task<Result<Reply>> expect(std::string request, std::string_view what, Instant deadline);
  [[nodiscard]] Error failure(std::string_view problem) const;

 private:
  Task<Result<Reply>> receive(Instant deadline);

  std::unique_ptr<http::Channel> channel_;
  std::string address_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  std::vector<char> buffer_;
};

}  // namespace weir::redis
