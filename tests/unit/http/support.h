#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <thread>

#include "http/client.h"
#include "http/event_loop.h"
#include "http/server.h"

namespace weir::http {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A blocking loopback socket. Waits give up after some seconds, so a failing test ends.
class Wire {
 public:
  explicit Wire(int fd);
  static Wire to(std::uint16_t port, const std::string& host = "127.0.0.1");
  Wire(Wire&& other) noexcept : fd_{std::exchange(other.fd_, -1)}, held_{std::move(other.held_)} {}
  ~Wire() { close(); }

  [[nodiscard]] bool is_open() const { return fd_ >= 0; }
  bool send(std::string_view bytes) const;
  // Up to and including `mark`, or all that came if the connection ended first.
  std::string read_through(std::string_view mark);
  std::string read_bytes(std::size_t count);
  // A head and as much as its content-length says.
  std::string read_message();
  std::string read_to_end();
  [[nodiscard]] bool has_input() const;
  // Copies both ways until either side ends.
  void splice_with(Wire& other);
  void close();
  void reset();

  bool saw_close = false;
  bool saw_reset = false;

 private:
  bool fill();

  int fd_;
  std::string held_;
};

// A loopback server that runs `script` on a thread; the script accepts connections itself.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::function<void(ScriptedServer&)> script);
  ~ScriptedServer();

  Wire accept() const;
  [[nodiscard]] bool has_waiting_connection() const;
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port); }
  void join();

  std::uint16_t port = 0;

 private:
  int fd_;
  std::thread thread_;
};

using Handler = std::function<Task<>(Exchange&)>;

// Answers with the error's message, under the status that fits it.
Task<> refuse(Exchange& exchange, Error error);
// Answers with the request's body, of up to 64 MB.
Task<> echo(Exchange& exchange);
Task<> until_caller_left(Exchange& exchange);

// The real server, on a thread and a free port.
class TestServer final : Service {
 public:
  explicit TestServer(Handler handler, ServerOptions options = {}, ServerHooks hooks = {});
  ~TestServer() override;

  [[nodiscard]] std::uint16_t port() const { return server_->port(); }
  [[nodiscard]] Wire connect() const { return Wire::to(port()); }
  // Sends `request` on a new connection and reads one response.
  [[nodiscard]] std::string ask(std::string_view request) const;
  void stop() { server_->stop(); }
  void join();

 private:
  Task<> handle(Exchange& exchange) override { return handler_(exchange); }
  Task<> reject(Exchange& exchange, Error error) override { return refuse(exchange, error); }

  Handler handler_;
  std::unique_ptr<Server> server_;
  std::thread thread_;
};

inline constexpr std::string_view kGet = "GET / HTTP/1.1\r\nhost: h\r\n\r\n";
std::string post(std::string_view body);
std::string body_of(const std::string& message);
// Bytes in which any loss or reordering shows.
std::string pattern(std::size_t size);

// POSTs `body`. Gives "<status> <body>", or "failed: ", "timeout: " or "cancelled: " and why.
Task<std::string> fetch(std::shared_ptr<const Endpoint> endpoint, std::string body = "",
                        ClientRequest request = {});
std::string fetch_now(const std::string& url, const std::string& body = "",
                      ClientRequest request = {});

}  // namespace weir::http
