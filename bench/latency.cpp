// Usage: latency_bench PORT KEY PER_SECOND COUNT <BODIES
// Sends chat requests to a loopback port at random times, whatever became of the earlier ones, and
// prints how many milliseconds each took from the time that it was due. Bodies come one a line.
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include <array>
#include <chrono>
#include <deque>
#include <iostream>
#include <random>
#include <stdexcept>

#include "http/parser.h"
#include "http/socket.h"

namespace {

using namespace weir::http;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kConnections = 256;
constexpr std::chrono::seconds kSilenceMax{20};
constexpr std::string_view kSerial = "@serial@";

struct Line {
  Socket socket;
  std::unique_ptr<Parser> parser = Parser::make(Parser::Kind::response);
  std::string unparsed;
  Clock::time_point due;
};

class Callers {
 public:
  explicit Callers(std::uint16_t port) {
    const Address address = resolve("127.0.0.1", port).value().front();
    while (lines_.size() < kConnections) {
      Socket::Opened socket = Socket::start_connecting(address);
      if (!socket) throw std::runtime_error{describe_errno(socket.error())};
      Line& line = lines_.emplace_back(Line{std::move(*socket)});
      epoll_event interest{.events = EPOLLIN, .data = {.ptr = &line}};
      ::epoll_ctl(poller_, EPOLL_CTL_ADD, line.socket.fd(), &interest);
      idle_.push_back(&line);
    }
  }

  [[nodiscard]] bool can_send() const { return !idle_.empty(); }

  void send(std::string_view request, Clock::time_point due) {
    Line& line = *idle_.back();
    idle_.pop_back();
    line.due = due;
    if (::send(line.socket.fd(), request.data(), request.size(), 0) != std::ssize(request)) {
      throw std::runtime_error{"a request could not be sent"};
    }
  }

  // False if nothing came.
  bool receive_within(std::chrono::nanoseconds wait) {
    std::array<epoll_event, kConnections> events;  // NOLINT(*-member-init): filled before use.
    const auto [seconds, nanos] = std::ldiv(std::max(wait.count(), 0L), std::nano::den);
    const timespec timeout{seconds, nanos};
    const int count = ::epoll_pwait2(poller_, events.data(), events.size(), &timeout, nullptr);
    for (int i = 0; i < count; ++i) receive(*static_cast<Line*>(events.at(i).data.ptr));
    return count != 0;
  }

  std::vector<std::chrono::duration<double, std::milli>> latencies;

 private:
  void receive(Line& line) {
    std::array<char, 4096> bytes;  // NOLINT(*-member-init): filled before use.
    const ssize_t count = ::recv(line.socket.fd(), bytes.data(), bytes.size(), 0);
    if (count <= 0) throw std::runtime_error{"a connection was closed"};
    line.unparsed.append(bytes.data(), count);
    std::span<char> input{line.unparsed};
    std::span<char> body;
    const Message& reply = line.parser->message();
    if (!reply.has_head) line.parser->parse(input, body);
    if (reply.has_head && !input.empty()) line.parser->parse(input, body);
    line.unparsed.erase(0, line.unparsed.size() - input.size());
    if (!reply.complete) return;
    if (reply.status != 200) throw std::runtime_error{fmt::format("status {}", reply.status)};
    latencies.emplace_back(Clock::now() - line.due);
    line.parser->start_next();
    idle_.push_back(&line);
  }

  int poller_ = ::epoll_create1(0);
  std::deque<Line> lines_;
  std::vector<Line*> idle_;
};

std::vector<std::string> read_requests(std::string_view key, std::size_t count) {
  std::vector<std::string> bodies;
  for (std::string body; std::getline(std::cin, body);) bodies.push_back(body);
  if (bodies.empty()) throw std::runtime_error{"no bodies were given"};
  std::random_device serials;
  std::vector<std::string> requests;
  while (requests.size() < count) {
    std::string body = bodies[requests.size() % bodies.size()];
    body.replace(body.find(kSerial), kSerial.size(), fmt::format("{:08x}", serials()));
    requests.push_back(
        fmt::format("POST /v1/chat/completions HTTP/1.1\r\nHost: weir\r\n"
                    "Content-Type: application/json\r\nAuthorization: Bearer {}\r\n"
                    "Content-Length: {}\r\n\r\n{}",
                    key, body.size(), body));
  }
  return requests;
}

void offer(Callers& callers, const std::vector<std::string>& requests, double per_second) {
  std::minstd_rand random{1};
  std::exponential_distribution gap_nanos{per_second / std::nano::den};
  // The server first takes up the connections.
  Clock::time_point due = Clock::now() + std::chrono::milliseconds{100};
  auto next = requests.begin();
  while (callers.latencies.size() < requests.size()) {
    const auto may_send = [&] { return next != requests.end() && callers.can_send(); };
    while (may_send() && due <= Clock::now()) {
      callers.send(*next++, due);
      due += std::chrono::nanoseconds{std::lround(gap_nanos(random))};
    }
    if (may_send()) {
      callers.receive_within(due - Clock::now());
    } else if (!callers.receive_within(kSilenceMax)) {
      throw std::runtime_error{"the server stopped answering"};
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) throw std::runtime_error{"usage: latency_bench PORT KEY PER_SECOND COUNT"};
  ::prctl(PR_SET_TIMERSLACK, 1);  // Or the kernel would wake it up to 50 µs late.
  const std::vector<std::string> requests = read_requests(arguments[2], std::stoul(arguments[4]));
  Callers callers{static_cast<std::uint16_t>(std::stoi(arguments[1]))};
  offer(callers, requests, std::stod(arguments[3]));
  for (const auto latency : callers.latencies) fmt::print("{:.3f}\n", latency.count());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
