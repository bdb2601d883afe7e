#include <atomic>
#include <future>

#include "http/support.h"

namespace weir::http {
namespace {

const HeaderLines kNone;
constexpr std::size_t kPastSocketBuffers = std::size_t{24} << 20;

Task<> too_busy(Exchange& exchange) { co_await exchange.respond(503, kNone, "busy"); }

Task<> stream_two_parts(Exchange& exchange) {
  exchange.start_stream(200, kNone);
  co_await exchange.write("");
  co_await exchange.write("first part");
  if (exchange.path() != "/cut") co_await exchange.finish_stream("end");
}

TEST(Server, ShowsTheRequestAndFramesTheResponse) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
    HeaderLines lines;
    lines.add("x-seen", exchange.headers()["x-mixed-case"]);
    lines.add("x-text", "a\r\nevil: 1");
    lines.add("x-number", -12);
    const std::string body = std::string{exchange.method()} + " " + std::string{exchange.path()} +
                             " " + std::string{exchange.query()};
    co_await exchange.respond(201, lines, body);
  }};
  const auto response = server.ask("PUT /a%20b?x=1?y HTTP/1.1\r\nX-Mixed-Case:  V: w \r\n\r\n");
  EXPECT_THAT(response, StartsWith("HTTP/1.1 201 Created\r\ndate: "));
  EXPECT_THAT(response, HasSubstr("x-seen: V: w\r\nx-text: a  evil: 1\r\nx-number: -12\r\n"));
  EXPECT_EQ(body_of(response), "PUT /a%20b x=1?y");
  EXPECT_EQ(body_of(server.ask("GET http://h/p?q HTTP/1.1\r\n\r\n")), "GET /p q");
}

TEST(Server, EchoesBodiesOfEverySizeOnOneConnection) {
  const TestServer server{echo};
  Wire wire = server.connect();
  for (const std::size_t size : {0, 1, 4040, 4047, 4096, 100'000, 131'072, 5'000'000, 7}) {
    const std::string body = pattern(size);
    wire.send(post(body));
    EXPECT_TRUE(body_of(wire.read_message()) == body) << size;
  }
}

TEST(Server, AnswersPipelinedRequestsInOrderWhileHandlersWait) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
    co_await sleep_for(100us);
    co_await echo(exchange);
  }};
  Wire wire = server.connect();
  for (int i = 0; i < 100; ++i) wire.send(post(pattern(i * 7)) + (i % 2 == 0 ? "\r\n" : ""));
  for (int i = 0; i < 100; ++i) ASSERT_EQ(body_of(wire.read_message()), pattern(i * 7));
}

TEST(Server, KeepsHttp10OpenOnlyWhenAsked) {
  const TestServer server{echo};
  Wire wire = server.connect();
  wire.send("GET / HTTP/1.0\r\nconnection: keep-alive\r\n\r\n");
  EXPECT_THAT(wire.read_message(), HasSubstr("connection: keep-alive"));
  wire.send("GET / HTTP/1.0\r\n\r\n");
  EXPECT_THAT(wire.read_to_end(), HasSubstr("connection: close"));
  EXPECT_TRUE(wire.saw_close);
}

TEST(Server, SendsNoBodyForHeadOr204) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
    const int status = exchange.path() == "/204" ? 204 : 200;
    co_await exchange.respond(status, kNone, "body");
  }};
  Wire wire = server.connect();
  wire.send("HEAD / HTTP/1.1\r\n\r\nGET /204 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n");
  EXPECT_THAT(wire.read_through("\r\n\r\n"), HasSubstr("content-length: 4"));
  EXPECT_THAT(wire.read_through("\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 204"), Not(HasSubstr("content-length"))));
  EXPECT_THAT(wire.read_message(), AllOf(StartsWith("HTTP/1.1 200"), EndsWith("body")));
}

TEST(Server, StreamsInChunksOrUntilClose) {
  const TestServer server{stream_two_parts};
  Wire wire = server.connect();
  wire.send(kGet);
  EXPECT_EQ(body_of(wire.read_through("\r\n0\r\n\r\n")),
            "a\r\nfirst part\r\n3\r\nend\r\n0\r\n\r\n");
  wire.send("GET / HTTP/1.0\r\nconnection: keep-alive\r\n\r\n");
  EXPECT_EQ(body_of(wire.read_to_end()), "first partend");
  EXPECT_TRUE(wire.saw_close);
}

TEST(Server, CutsAnUnfinishedStreamSoThatItCannotLookWhole) {
  const TestServer server{stream_two_parts};
  Wire chunked = server.connect();
  chunked.send("GET /cut HTTP/1.1\r\n\r\n");
  EXPECT_EQ(body_of(chunked.read_to_end()), "a\r\nfirst part\r\n");
  EXPECT_TRUE(chunked.saw_close);
  Wire plain = server.connect();
  plain.send("GET /cut HTTP/1.0\r\n\r\n");
  plain.read_to_end();
  EXPECT_TRUE(plain.saw_reset);
}

TEST(Server, SaysContinueOnlyIfTheBodyIsWanted) {
  const std::string head = "POST / HTTP/1.1\r\nexpect: 100-Continue\r\ncontent-length: ";
  const TestServer server{echo};
  Wire wire = server.connect();
  wire.send(head + "2\r\n\r\n");
  EXPECT_EQ(wire.read_message(), "HTTP/1.1 100 Continue\r\n\r\n");
  wire.send("hi");
  EXPECT_EQ(body_of(wire.read_message()), "hi");
  EXPECT_THAT(server.ask(head + "99999999999\r\n\r\n"), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(TestServer{too_busy}.ask(head + "2\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("connection: close")));
}

TEST(Server, KeepsTheConnectionAfterRefusingASmallBody) {
  const TestServer server{too_busy};
  Wire wire = server.connect();
  for (int i = 0; i < 3; ++i) {
    wire.send(post(pattern(300'000)));
    EXPECT_THAT(wire.read_message(), AllOf(EndsWith("busy"), Not(HasSubstr("close"))));
  }
}

TEST(Server, ARefusalReachesACallerThatFirstSendsAHugeBody) {
  const TestServer server{too_busy};
  Wire wire = server.connect();
  EXPECT_TRUE(wire.send(post(std::string(kPastSocketBuffers, 'x'))));
  EXPECT_THAT(wire.read_to_end(), AllOf(EndsWith("busy"), HasSubstr("connection: close")));
  EXPECT_FALSE(wire.saw_reset);
}

TEST(Server, LimitsTheBodyHoweverItIsFramed) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
    const auto body = co_await exchange.read_body(4);
    const int status = body ? 200 : 413;
    co_await exchange.respond(status, kNone, "");
  }};
  const std::string chunked = "POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n4\r\nabcd\r\n";
  EXPECT_THAT(server.ask(post("abcd")), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(server.ask(post("abcde")), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(server.ask(chunked + "0\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(server.ask(chunked + "1\r\ne\r\n"), StartsWith("HTTP/1.1 413"));
}

TEST(Server, RefusesInvalidAndAmbiguousRequestsAndCloses) {
  const TestServer server{echo};
  for (const std::string rest : {
           "content-length: 1\r\ncontent-length: 2\r\n\r\nab",
           "content-length: -1\r\n\r\n",
           "content-length: 1x\r\n\r\n",
           "content-length: 99999999999999999999999\r\n\r\n",
           "content-length: 5\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
           "transfer-encoding: chunked\r\ncontent-length: 5\r\n\r\n0\r\n\r\n",
           "transfer-encoding: gzip\r\n\r\n",
           "transfer-encoding: chunked\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n",
           "transfer-encoding: chunked\r\n\r\nzz\r\n",
           "transfer-encoding: chunked\r\n\r\n10000000000000001\r\na\r\n0\r\n\r\n",
           "content-length : 1\r\n\r\na",
           "no colon\r\n\r\n",
       }) {
    Wire wire = server.connect();
    wire.send("POST / HTTP/1.1\r\n" + rest);
    EXPECT_THAT(wire.read_to_end(), AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("not valid HTTP")))
        << rest;
    EXPECT_TRUE(wire.saw_close) << rest;
  }
  EXPECT_THAT(server.ask("\x16\x03\x01 not HTTP"), StartsWith("HTTP/1.1 400"));
}

TEST(Server, LimitsTheHeadToTheByte) {
  const TestServer server{echo, {.max_header_bytes = 10'000}};
  const auto head_of = [](std::size_t size) {
    return "GET / HTTP/1.1\r\nx: " + std::string(size - 23, 'a') + "\r\n\r\n";
  };
  EXPECT_THAT(server.ask(head_of(10'000)), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(server.ask(head_of(10'001)), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(server.ask("GET /" + std::string(500'000, 'a')), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(server.ask("POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n1;" +
                         std::string(500'000, 'a')),
              StartsWith("HTTP/1.1 431"));
}

TEST(Server, TimesOutSendersThatStallOrTrickle) {
  const TestServer server{echo, {.read_timeout = 100ms}};
  const std::string head = "POST / HTTP/1.1\r\ncontent-length: 100000\r\n";
  for (const std::string& start : {head + "x: ", head + "\r\n"}) {
    EXPECT_THAT(server.ask(start), StartsWith("HTTP/1.1 408"));
    Wire wire = server.connect();
    wire.send(start);
    int bytes = 0;
    for (; !wire.has_input() && bytes < 1000; ++bytes) {
      wire.send("a");
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_LT(bytes, 1000);
    EXPECT_THAT(wire.read_message(), StartsWith("HTTP/1.1 408"));
  }
}

TEST(Server, ClosesAnIdleConnectionWithoutAWord) {
  const TestServer server{echo, {.idle_timeout = 20ms}};
  Wire wire = server.connect();
  wire.send(kGet);
  wire.read_message();
  EXPECT_EQ(wire.read_to_end(), "");
  EXPECT_TRUE(wire.saw_close);
}

TEST(Server, NoticesAHangUpWhileTheHandlerWaits) {
  const std::string unread_body = "POST / HTTP/1.1\r\ncontent-length: 99\r\n\r\n";
  for (const auto& [request, more] : std::vector<std::pair<std::string, std::string>>{
           {std::string{kGet}, ""}, {std::string{kGet}, "GET /next"}, {unread_body, "abc"}}) {
    std::promise<void> waiting;
    std::promise<bool> refused;
    const TestServer server{[&](Exchange& exchange) -> Task<> {
      waiting.set_value();
      co_await until_caller_left(exchange);
      co_await until_caller_left(exchange);  // A job that is set late still runs.
      const bool left = exchange.caller_left();
      const bool sent = co_await exchange.respond(200, kNone, "");
      refused.set_value(left && !sent);
    }};
    Wire wire = server.connect();
    wire.send(request);
    waiting.get_future().wait();
    wire.send(more);
    wire.close();
    EXPECT_TRUE(refused.get_future().get()) << request << more;
  }
}

TEST(Server, HoldsBackAStreamThenGivesUpOnACallerThatReadsNothing) {
  std::promise<std::size_t> written;
  const TestServer server{[&](Exchange& exchange) -> Task<> {
                            const std::string block(65536, 'x');
                            exchange.start_stream(200, kNone);
                            std::size_t total = 0;
                            for (; total < 2 * kPastSocketBuffers; total += block.size()) {
                              const bool sent = co_await exchange.write(block);
                              if (!sent) break;
                            }
                            EXPECT_TRUE(exchange.caller_left());
                            written.set_value(total);
                          },
                          {.write_timeout = 50ms}};
  const Wire wire = server.connect();
  wire.send(kGet);
  EXPECT_LT(written.get_future().get(), kPastSocketBuffers);
}

TEST(Server, Answers500ForAHandlerThatThrowsOrSaysNothing) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
    exchange.start_stream(200, kNone);
    if (exchange.path() == "/throw") throw std::runtime_error{"secret"};
    co_return;
  }};
  EXPECT_THAT(server.ask("GET /throw HTTP/1.1\r\n\r\n"),
              AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("secret"))));
  EXPECT_THAT(server.ask(kGet), StartsWith("HTTP/1.1 500"));
}

}  // namespace
}  // namespace weir::http
