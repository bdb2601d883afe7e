#include <future>

#include "http/support.h"

namespace weir::http {
namespace {

constexpr std::string_view kOk = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
constexpr std::string_view kChunkedHead = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";

std::string fetch_from_one_that_says(const std::string& response) {
  const ScriptedServer upstream{[&](ScriptedServer& self) {
    Wire wire = self.accept();
    wire.read_message();
    wire.send(response);
  }};
  return fetch_now(upstream.url());
}

// Two calls on one loop, with `between` run in between.
std::pair<std::string, std::string> fetch_twice(
    const std::string& url,
    const std::function<Task<>()>& between = []() -> Task<> { co_return; }) {
  const auto endpoint = make_endpoint(url).value();
  std::pair<std::string, std::string> results;
  const std::string body = "body";
  const ClientRequest request{.read_timeout = 20s};
  run_on_new_loop([&]() -> Task<> {
    results.first = co_await fetch(endpoint, body, request);
    co_await between();
    results.second = co_await fetch(endpoint, body, request);
  });
  return results;
}

TEST(Client, SendsItsPiecesAsOneRequest) {
  std::string seen;
  ScriptedServer upstream{[&](ScriptedServer& self) {
    Wire wire = self.accept();
    seen = wire.read_message();
    wire.send("HTTP/1.1 429 Slow\r\nRetry-After: 3\r\ncontent-length: 0\r\n\r\n");
  }};
  const std::string host = "127.0.0.1:" + std::to_string(upstream.port);
  const auto endpoint = make_endpoint("http://me:p%40ss@" + host + "/v1/x?a=b#c").value();
  HeaderLines lines;
  lines.add("x-a", "1");
  const std::vector<std::string_view> body(100, "ab");
  const ClientRequest request{.endpoint = endpoint.get(), .headers = &lines, .body = body};
  run_on_new_loop([&]() -> Task<> {
    const auto call = ClientCall::make();
    const auto sent = co_await call->send(request);
    EXPECT_TRUE(sent && call->was_sent() && call->finished());
    EXPECT_EQ(call->status(), 429);
    EXPECT_EQ(call->headers()["retry-after"], "3");
  });
  upstream.join();
  EXPECT_THAT(seen, StartsWith("POST /v1/x?a=b HTTP/1.1\r\nhost: " + host +
                               "\r\nx-a: 1\r\nauthorization: Basic bWU6cEBzcw==\r\n"
                               "content-length: 200\r\n\r\nabab"));
  EXPECT_EQ(body_of(seen).size(), 200);
}

TEST(Client, CarriesLargeBodiesBothWaysToANamedHost) {
  const TestServer server{echo};
  const std::string body = pattern(12'000'000);
  EXPECT_TRUE(fetch_now("http://localhost:" + std::to_string(server.port()), body) ==
              "200 " + body);
}

TEST(Client, ReadsEveryFraming) {
  EXPECT_EQ(fetch_from_one_that_says(std::string{kChunkedHead} + "1\r\na\r\n2\r\nbc\r\n0\r\n\r\n"),
            "200 abc");
  EXPECT_EQ(fetch_from_one_that_says("HTTP/1.0 200 OK\r\n\r\nto the end"), "200 to the end");
  EXPECT_EQ(fetch_from_one_that_says("HTTP/1.1 204 No Content\r\n\r\n"), "204 ");
  EXPECT_EQ(fetch_from_one_that_says("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nlink: x"
                                     "\r\n\r\n" +
                                     std::string{kOk}),
            "200 ok");
}

TEST(Client, FailsOnABrokenResponse) {
  const auto cut = "failed: the upstream closed the connection in the middle of its response";
  EXPECT_EQ(fetch_from_one_that_says("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nshort"), cut);
  EXPECT_EQ(fetch_from_one_that_says(std::string{kChunkedHead} + "1\r\na\r\n"), cut);
  EXPECT_THAT(fetch_from_one_that_says(""), HasSubstr("before answering"));
  EXPECT_THAT(fetch_from_one_that_says("SSH-2.0-other\r\n"), HasSubstr("not valid HTTP"));
  EXPECT_THAT(fetch_from_one_that_says("HTTP/1.1 200 OK\r\nx: " + std::string(70'000, 'a')),
              HasSubstr("headers are too large"));
  EXPECT_EQ(fetch_from_one_that_says("HTTP/1.1 200 OK\r\ncontent-length: 9999999999\r\n\r\n"),
            "failed: the upstream's response is too large");
}

TEST(Client, NamesARefusedConnectionWithoutTheCredentials) {
  const std::string host = "127.0.0.1:" + std::to_string(ScriptedServer{[](auto&) {}}.port);
  EXPECT_EQ(fetch_now("http://me:secret@" + host),
            "failed: cannot connect to " + host + ": Connection refused");
}

TEST(Client, TimesOutOnSilence) {
  const ScriptedServer silent{[](auto&) {}};
  EXPECT_EQ(fetch_now(silent.url(), "", {.read_timeout = 20ms}),
            "timeout: the upstream was silent for 20ms before answering");
}

TEST(Client, ReusesAConnection) {
  const ScriptedServer upstream{[](ScriptedServer& self) {
    Wire wire = self.accept();
    for (int i = 0; i < 2; ++i) {
      wire.read_message();
      wire.send(kOk);
    }
  }};
  EXPECT_THAT(fetch_twice(upstream.url()), testing::Pair("200 ok", "200 ok"));
  EXPECT_FALSE(upstream.has_waiting_connection());
}

TEST(Client, ReplacesAPooledConnectionThatTheServerClosed) {
  for (const bool loop_may_notice : {false, true}) {
    for (const bool by_reset : {false, true}) {
      std::promise<void> pooled;
      std::promise<void> closed;
      const ScriptedServer upstream{[&](ScriptedServer& self) {
        Wire first = self.accept();
        first.read_message();
        first.send(kOk);
        pooled.get_future().wait();
        by_reset ? first.reset() : first.close();
        closed.set_value();
        Wire second = self.accept();
        EXPECT_EQ(body_of(second.read_message()), "body");
        second.send(kOk);
      }};
      const auto results = fetch_twice(upstream.url(), [&]() -> Task<> {
        pooled.set_value();
        closed.get_future().wait();
        if (loop_may_notice) co_await sleep_for(5ms);
      });
      EXPECT_EQ(results.second, "200 ok") << loop_may_notice << by_reset;
    }
  }
}

TEST(Client, NeverRepeatsARequestThatTheServerRead) {
  for (const bool by_reset : {false, true}) {
    const ScriptedServer upstream{[&](ScriptedServer& self) {
      Wire wire = self.accept();
      wire.read_message();
      wire.send(kOk);
      wire.read_message();
      by_reset ? wire.reset() : wire.close();
    }};
    EXPECT_THAT(fetch_twice(upstream.url()).second, StartsWith("failed: "));
    EXPECT_FALSE(upstream.has_waiting_connection());
  }
}

TEST(Client, HearsARefusalWhileStillSending) {
  for (const bool closes_at_once : {false, true}) {
    std::promise<void> heard;
    const ScriptedServer upstream{[&](ScriptedServer& self) {
      Wire wire = self.accept();
      wire.read_through("\r\n\r\n");
      wire.send("HTTP/1.1 413 Large\r\ncontent-length: 2\r\n\r\nno");
      if (!closes_at_once) heard.get_future().wait();
    }};
    EXPECT_EQ(fetch_now(upstream.url(), std::string(24 << 20, 'x'), {.read_timeout = 20s}),
              "413 no");
    heard.set_value();
  }
}

TEST(Client, GivesAStreamAsItArrivesAndClosesWhenCancelled) {
  std::promise<void> got_first;
  const ScriptedServer upstream{[&](ScriptedServer& self) {
    Wire wire = self.accept();
    wire.read_message();
    wire.send(std::string{kChunkedHead} + "3\r\none\r\n");
    got_first.get_future().wait();
    wire.send("3\r\ntwo\r\n");
    wire.read_to_end();
    EXPECT_TRUE(wire.saw_close);
  }};
  const auto endpoint = make_endpoint(upstream.url()).value();
  const ClientRequest request{.endpoint = endpoint.get()};
  run_on_new_loop([&]() -> Task<> {
    const auto call = ClientCall::make();
    (co_await call->send(request)).value();
    const auto first = co_await call->read_some();
    EXPECT_EQ(first.value(), "one");
    got_first.set_value();
    const auto second = co_await call->read_some();
    EXPECT_EQ(second.value(), "two");
    EXPECT_FALSE(call->finished());
    Loop::current().post([&] { call->cancel(); });
    for (int i = 0; i < 2; ++i) {
      const auto later = co_await call->read_some();
      EXPECT_EQ(later.error().cause, Cause::caller_left);
    }
  });
}

TEST(Client, CanBeCancelledWhileConnecting) {
  const ScriptedServer silent{[](auto&) {}};
  const auto endpoint = make_endpoint("http://localhost:" + std::to_string(silent.port)).value();
  const ClientRequest request{.endpoint = endpoint.get()};
  run_on_new_loop([&]() -> Task<> {
    const auto call = ClientCall::make();
    Loop::current().post([&] { call->cancel(); });
    const auto sent = co_await call->send(request);
    EXPECT_EQ(sent.error().cause, Cause::caller_left);
    EXPECT_FALSE(call->was_sent());
  });
}

}  // namespace
}  // namespace weir::http
