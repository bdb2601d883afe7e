#include "http/reader.h"

#include <random>

#include "http/support.h"

namespace weir::http {
namespace {

using Until = Reader::Until;

// Feeds `bytes` to a reader in reads whose sizes `next_size` gives, and lists the requests seen.
std::vector<std::string> read_requests(std::string_view bytes, bool streaming,
                                       const std::function<std::size_t()>& next_size) {
  std::vector<std::string> requests;
  run_on_new_loop([&]() -> Task<> {
    const Address any_port = resolve("127.0.0.1", 0).value().front();
    const auto listening = Socket::listen(any_port);
    const Wire wire = Wire::to(listening->local_address().port());
    Channel channel{std::move(*listening->accept())};
    Reader reader{Parser::Kind::request, 1000};
    std::string body;
    while (!bytes.empty() && reader.fault() == Fault::none) {
      const std::string_view part = bytes.substr(0, next_size());
      bytes.remove_prefix(part.size());
      wire.send(part);
      co_await channel.readable(from_now(20s));
      do {
        reader.receive(channel);
        for (const Message& request = reader.message(); request.complete; reader.start_next()) {
          requests.push_back(std::string{request.target} + " " + std::string{request.headers["a"]} +
                             " " + std::exchange(body, {}).append(reader.body()));
        }
        if (streaming) {
          body += reader.body();
          reader.drop_body();
        }
      } while (channel.peek() == Channel::Peer::talking);
    }
  });
  return requests;
}

TEST(Reader, ReadsTheSameRequestsAtEverySplit) {
  const std::string bytes =
      "POST /1 HTTP/1.1\r\nA: x\r\nTransfer-Encoding: chunked\r\n\r\n"
      "3;n=v\r\nabc\r\n10\r\n0123456789abcdef\r\n0\r\na: trailer\r\n\r\n"
      "GET /2 HTTP/1.1\r\n\r\n"
      "POST /3 HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n"
      "POST /4 HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n1\r\nz\r\n0\r\n\r\n"
      "POST /5 HTTP/1.1\r\ncontent-length: 4\r\na: y\r\n\r\nbody";
  const std::vector<std::string> expected{"/1 x abc0123456789abcdef", "/2  ", "/3  ", "/4  z",
                                          "/5 y body"};
  for (const bool streaming : {false, true}) {
    for (std::size_t split = 1; split < bytes.size(); ++split) {
      std::size_t size = split;
      const auto once = [&] { return std::exchange(size, bytes.size()); };
      ASSERT_EQ(read_requests(bytes, streaming, once), expected) << split;
    }
    for (std::size_t size = 1; size < 20; ++size) {
      ASSERT_EQ(read_requests(bytes, streaming, [&] { return size; }), expected) << size;
    }
  }
}

TEST(Reader, JoinsRandomChunksAcrossGrowingBuffers) {
  std::mt19937 random{7};
  const std::string body = pattern(400'000);
  for (int round = 0; round < 12; ++round) {
    std::ostringstream bytes;
    bytes << "POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n" << std::hex;
    for (std::size_t at = 0; at < body.size();) {
      const std::string chunk = body.substr(at, 1 + random() % (16 << round));
      bytes << chunk.size() << "\r\n" << chunk << "\r\n";
      at += chunk.size();
    }
    bytes << "0\r\n\r\n";
    const auto requests =
        read_requests(bytes.str(), round % 2 == 1, [&] { return 1 + random() % 20'000; });
    ASSERT_TRUE(requests == std::vector{"/  " + body}) << round;
  }
}

}  // namespace
}  // namespace weir::http
