#include "http/support.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <future>
#include <map>

#include "http/socket.h"

namespace weir::http {
namespace {

constexpr int kGiveUpSeconds = 20;

bool readable(int fd, int wait_ms) {
  pollfd query{.fd = fd, .events = POLLIN};
  int ready = 0;
  while ((ready = ::poll(&query, 1, wait_ms)) < 0 && errno == EINTR) {
  }
  return ready == 1;
}

std::string describe(const Error& error) {
  if (error.cause == Cause::upstream_failed) return "failed: " + error.message;
  if (error.cause == Cause::upstream_timeout) return "timeout: " + error.message;
  return (error.cause == Cause::caller_left ? "cancelled: " : "unexpected: ") + error.message;
}

}  // namespace

Wire::Wire(int fd) : fd_{fd} {
  const timeval limit{.tv_sec = kGiveUpSeconds};
  ::setsockopt(fd_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

Wire Wire::to(std::uint16_t port, const std::string& host) {
  const Address address = resolve(host, port).value().front();
  Wire wire{::socket(address.storage.ss_family, SOCK_STREAM, 0)};
  if (::connect(wire.fd_, address.get(), address.size) != 0) wire.close();
  return wire;
}

bool Wire::send(std::string_view bytes) const {
  return ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool Wire::fill() {
  if (!is_open() || !readable(fd_, kGiveUpSeconds * 1000)) return false;
  std::array<char, 65536> bytes;
  const ssize_t count = ::recv(fd_, bytes.data(), bytes.size(), 0);
  if (count > 0) held_.append(bytes.data(), count);
  saw_close |= count == 0;
  saw_reset |= count < 0;
  return count > 0;
}

std::string Wire::read_bytes(std::size_t count) {
  while (held_.size() < count && fill()) {
  }
  std::string bytes = held_.substr(0, count);
  held_.erase(0, count);
  return bytes;
}

std::string Wire::read_through(std::string_view mark) {
  while (held_.find(mark) == std::string::npos) {
    if (!fill()) return std::exchange(held_, {});
  }
  return read_bytes(held_.find(mark) + mark.size());
}

std::string Wire::read_message() {
  std::string head = read_through("\r\n\r\n");
  const std::string_view name = "content-length: ";
  const std::size_t at = head.find(name);
  if (at == std::string::npos) return head;
  return head + read_bytes(std::stoul(head.substr(at + name.size())));
}

std::string Wire::read_to_end() { return read_bytes(std::string::npos); }

bool Wire::has_input() const { return !held_.empty() || readable(fd_, 0); }

void Wire::splice_with(Wire& other) {
  std::array<pollfd, 2> both{{{fd_, POLLIN}, {other.fd_, POLLIN}}};
  while (::poll(both.data(), both.size(), kGiveUpSeconds * 1000) > 0) {
    Wire& from = both[0].revents != 0 ? *this : other;
    const Wire& to = &from == this ? other : *this;
    if (!from.fill() || !to.send(std::exchange(from.held_, {}))) return;
  }
}

void Wire::close() {
  if (is_open()) ::close(std::exchange(fd_, -1));
}

void Wire::reset() {
  const linger at_once{1, 0};
  ::setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

ScriptedServer::ScriptedServer(std::function<void(ScriptedServer&)> script) {
  Socket socket = std::move(*Socket::listen(resolve("127.0.0.1", 0).value().front()));
  port = socket.local_address().port();
  fd_ = socket.release();
  thread_ = std::thread{std::move(script), std::ref(*this)};
}

ScriptedServer::~ScriptedServer() {
  join();
  ::close(fd_);
}

Wire ScriptedServer::accept() const {
  readable(fd_, kGiveUpSeconds * 1000);
  return Wire{::accept(fd_, nullptr, nullptr)};
}

bool ScriptedServer::has_waiting_connection() const { return readable(fd_, 0); }

void ScriptedServer::join() {
  if (thread_.joinable()) thread_.join();
}

Task<> refuse(Exchange& exchange, Error error) {
  static const std::map<Cause, int> statuses{
      {Cause::invalid_request, 400},   {Cause::request_timeout, 408}, {Cause::body_too_large, 413},
      {Cause::headers_too_large, 431}, {Cause::caller_left, 499},     {Cause::internal, 500}};
  const HeaderLines none;
  co_await exchange.respond(statuses.at(error.cause), none, error.message);
}

Task<> echo(Exchange& exchange) {
  const auto body = co_await exchange.read_body(std::size_t{64} << 20);
  if (!body) co_return co_await refuse(exchange, body.error());
  const HeaderLines none;
  co_await exchange.respond(200, none, *body);
}

Task<> until_caller_left(Exchange& exchange) {
  Wakeup left;
  exchange.on_caller_left([&] { left.wake(); });
  co_await left.wait_for(std::chrono::seconds{kGiveUpSeconds});
  exchange.on_caller_left(nullptr);
}

TestServer::TestServer(Handler handler, ServerOptions options, ServerHooks hooks)
    : handler_{std::move(handler)} {
  options.port = 0;
  server_ = std::move(Server::listen(options).value());
  std::promise<void> started;
  auto running = started.get_future();
  hooks.on_start = [started = std::move(started), inner = std::move(hooks.on_start)]() mutable {
    if (inner) inner();
    started.set_value();
  };
  thread_ = std::thread{
      [this, hooks = std::move(hooks)]() mutable { server_->run(*this, std::move(hooks)); }};
  running.wait();
}

TestServer::~TestServer() {
  stop();
  join();
}

std::string TestServer::ask(std::string_view request) const {
  Wire wire = connect();
  wire.send(request);
  return wire.read_message();
}

void TestServer::join() {
  if (thread_.joinable()) thread_.join();
}

std::string post(std::string_view body) {
  return "POST / HTTP/1.1\r\nhost: h\r\ncontent-length: " + std::to_string(body.size()) +
         "\r\n\r\n" + std::string{body};
}

std::string body_of(const std::string& message) {
  const std::size_t end = message.find("\r\n\r\n");
  return end == std::string::npos ? "(no head) " + message : message.substr(end + 4);
}

std::string pattern(std::size_t size) {
  std::string bytes;
  for (int i = 0; bytes.size() < size; ++i) bytes.append(std::to_string(i)).append(i % 97, '.');
  bytes.resize(size);
  return bytes;
}

Task<std::string> fetch(std::shared_ptr<const Endpoint> endpoint, std::string body,
                        ClientRequest request) {
  const std::string_view piece = body;
  request.endpoint = endpoint.get();
  request.body = {&piece, 1};
  const auto call = ClientCall::make();
  const auto sent = co_await call->send(request);
  if (!sent) co_return describe(sent.error());
  const auto answer = co_await call->read_all(std::size_t{64} << 20);
  if (!answer) co_return describe(answer.error());
  co_return std::to_string(call->status()).append(" ").append(*answer);
}

std::string fetch_now(const std::string& url, const std::string& body, ClientRequest request) {
  std::string result;
  const auto endpoint = make_endpoint(url).value();
  run_on_new_loop([&]() -> Task<> { result = co_await fetch(endpoint, body, request); });
  return result;
}

}  // namespace weir::http
