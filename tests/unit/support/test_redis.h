#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <thread>

#include "core/request_id.h"
#include "counters/shared_counters.h"
#include "http/event_loop.h"
#include "http/socket.h"
#include "redis/connection.h"

namespace weir::test {

// A private redis-server on loopback, which ends with the test program at the latest.
class TestRedis {
 public:
  TestRedis() {
    const auto address = http::resolve("127.0.0.1", 0).value().front();
    settings.servers = {{"127.0.0.1", http::Socket::listen(address)->local_address().port()}};
    settings.timeout = std::chrono::seconds{30};
    const std::string port = std::to_string(settings.servers.front().port);
    process_ = ::fork();
    if (process_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port.c_str(),
               "--save", "", "--logfile", "/dev/null", nullptr);
      ::_exit(1);
    }
    while (ask({"PING"}) != "PONG") {
      if (::waitpid(process_, nullptr, WNOHANG) != 0) throw std::runtime_error{"no redis-server"};
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }
  TestRedis(const TestRedis&) = delete;
  TestRedis& operator=(const TestRedis&) = delete;
  ~TestRedis() {
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
  }

  static TestRedis& shared() {
    static TestRedis redis;
    return redis;
  }

  // A node that admits calls. Those with the same name share counters.
  [[nodiscard]] std::unique_ptr<SharedCounters> node(const std::string& name) const {
    auto counters = SharedCounters::open(settings, name).value();
    counters->book({}, 0, 0, kEpoch,
                   [](std::int64_t) { return std::vector<SharedCounters::PastUse>{}; });
    return counters;
  }
  static std::string new_name() { return std::to_string(random_number()); }

  // Empty if there is no answer.
  [[nodiscard]] std::string ask(std::initializer_list<std::string_view> words) const {
    std::string answer;
    const std::string request = redis::command(words);
    std::thread{[&] { http::run_on_new_loop([&] { return send(request, answer); }); }}.join();
    return answer;
  }

  redis::Settings settings;

 private:
  Task<> send(std::string request, std::string& answer) const {
    const http::Instant deadline = http::from_now(settings.timeout);
    const auto connection = co_await redis::Connection::open(settings.servers[0], false, deadline);
    if (!connection) co_return;
    const auto reply = co_await (*connection)->send(std::move(request), deadline);
    if (reply) answer = reply->text;
  }

  pid_t process_ = 0;
};

}  // namespace weir::test
