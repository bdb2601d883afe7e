#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <map>

#include "core/background.h"
#include "http/allotment.h"
#include "http/socket.h"
#include "http/support.h"

namespace weir::http {
namespace {

const HeaderLines kNoHeaders;

TEST(Listen, RefusesAPortThatIsTaken) {
  const TestServer first{echo, {.workers = 2}};
  for (const char* host : {"127.0.0.1", "localhost"}) {
    const auto second = Server::listen({.host = host, .port = first.port(), .workers = 2});
    ASSERT_FALSE(second);
    EXPECT_THAT(second.error().message, HasSubstr("Address already in use"));
  }
}

TEST(Listen, BindsNamesAndIpv6) {
  EXPECT_THAT(TestServer(echo, {.host = "localhost"}).ask(kGet), StartsWith("HTTP/1.1 200"));
  if (!Socket::listen(resolve("::1", 0).value().front())) GTEST_SKIP() << "IPv6 is off";
  const TestServer server{echo, {.host = "[::1]"}};
  EXPECT_EQ(fetch_now("http://[::1]:" + std::to_string(server.port()), "six"), "200 six");
}

TEST(Listen, SpreadsConnectionsEvenly) {
  const TestServer server{[](Exchange& exchange) -> Task<> {
                            const std::string thread = std::to_string(::gettid());
                            co_await exchange.respond(200, kNoHeaders, thread);
                          },
                          {.workers = 3}};
  std::vector<Wire> wires;
  std::map<std::string, int> by_thread;
  for (int i = 0; i < 12; ++i) {
    wires.push_back(server.connect());
    wires.back().send(kGet);
    ++by_thread[body_of(wires.back().read_message())];
  }
  EXPECT_THAT(by_thread, testing::Each(testing::Pair(testing::_, 4)));
}

TEST(Listen, RaisesTheDescriptorLimitAndRecoversFromRunningOut) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  rlimit lowered{256, limit.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lowered);
  const TestServer server{echo};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(limit.rlim_cur, limit.rlim_max);

  const Address address = resolve("127.0.0.1", server.port()).value().front();
  const int fd = ::socket(AF_INET, SOCK_STREAM, 0);
  Wire wire{fd};
  lowered.rlim_cur = 3;
  ::setrlimit(RLIMIT_NOFILE, &lowered);
  EXPECT_EQ(::connect(fd, address.get(), address.size), 0);
  wire.send(kGet);
  std::this_thread::sleep_for(50ms);
  EXPECT_FALSE(wire.has_input());
  ::setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_THAT(wire.read_message(), StartsWith("HTTP/1.1 200"));
}

TEST(Shutdown, SigtermLetsOpenCallsFinishThenRunsTheHook) {
  std::atomic<bool> may_finish = false;
  std::atomic<bool> handler_returned = false;
  bool stopped_last = false;
  TestServer server{[&](Exchange& exchange) -> Task<> {
                      exchange.start_stream(200, kNoHeaders);
                      co_await exchange.write("begun");
                      while (!may_finish) co_await sleep_for(1ms);
                      co_await exchange.finish_stream("ended");
                      handler_returned = true;
                    },
                    {.workers = 2},
                    {.on_stop = [&]() -> Task<> {
                      const bool returned = handler_returned;
                      co_await sleep_for(1ms);
                      stopped_last = returned;
                    }}};
  Wire idle = server.connect();
  Wire busy = server.connect();
  busy.send(kGet);
  busy.read_through("begun");
  std::raise(SIGTERM);
  idle.read_to_end();
  EXPECT_TRUE(idle.saw_close);
  EXPECT_FALSE(server.connect().is_open());
  may_finish = true;
  EXPECT_THAT(busy.read_to_end(), EndsWith("ended\r\n0\r\n\r\n"));
  server.join();
  EXPECT_TRUE(stopped_last);
}

TEST(Shutdown, TheTimeoutOrASecondSignalEndsOpenCalls) {
  for (const bool by_signal : {false, true}) {
    bool left = false;
    TestServer server{[&](Exchange& exchange) -> Task<> {
                        exchange.start_stream(200, kNoHeaders);
                        co_await exchange.write("begun");
                        co_await until_caller_left(exchange);
                        left = exchange.caller_left();
                      },
                      {.drain_timeout = by_signal ? Micros{1h} : Micros{10ms}}};
    Wire wire = server.connect();
    wire.send(kGet);
    wire.read_through("begun");
    std::raise(SIGINT);
    if (by_signal) std::raise(SIGINT);
    server.join();
    EXPECT_TRUE(left);
  }
}

TEST(Shutdown, SighupReloadsAndKeepsServing) {
  std::promise<void> reloaded;
  const TestServer server{echo, {}, {.on_reload = [&] { reloaded.set_value(); }}};
  std::raise(SIGHUP);
  reloaded.get_future().wait();
  EXPECT_THAT(server.ask(kGet), StartsWith("HTTP/1.1 200"));
}

TEST(Shutdown, WhatIsStillWaitingMayOutliveTheServer) {
  const ScriptedServer silent{[](ScriptedServer&) {}};
  const auto endpoint = make_endpoint(silent.url()).value();
  const ClientRequest request{.endpoint = endpoint.get()};
  const auto call = ClientCall::make();
  Background background{1};
  std::promise<void> server_gone;
  Task<Result<>> sending = call->send(request);
  Task<> sleeping = sleep_for(1h);
  Task<> working = background.run([&] { server_gone.get_future().wait(); });
  Loop* loop = nullptr;
  {
    const TestServer server{echo, {}, {.on_start = [&] {
                              loop = &Loop::current();
                              EXPECT_FALSE(sending.await_ready());
                              EXPECT_FALSE(sleeping.await_ready());
                              EXPECT_FALSE(working.await_ready());
                            }}};
  }
  server_gone.set_value();
  const auto held = std::make_shared<int>();
  loop->post([held] { FAIL() << "ran on a loop that has ended"; });
  EXPECT_EQ(held.use_count(), 1);
  run_on_new_loop([&] { return background.run([] {}); });
}

TEST(Allotment, TakesTheTightestCapOfEitherCgroupVersion) {
  namespace fs = std::filesystem;
  const fs::path root = testing::TempDir() + "cgroups-" + std::to_string(::getpid());
  const auto put = [&](const fs::path& file, const char* text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream{root / file} << text;
  };
  put("self", "0::/a/b\n");
  put("a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cores(root, root / "self"), std::nullopt);
  put("a/cpu.max", "250000 100000\n");
  put("cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_cores(root, root / "self"), 3);
  put("a/b/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory(root, root / "self"), std::nullopt);
  put("a/memory.max", "3000\n");
  EXPECT_EQ(cgroup_memory(root, root / "self"), 3000);
  put("a/b/memory.high", "2000\n");
  EXPECT_EQ(cgroup_memory(root, root / "self"), 2000);
  put("memory/x/memory.limit_in_bytes", "1000\n");
  put("self", "5:memory:/x\n4:cpu,cpuacct:/only/on/the/host\n");
  put("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cores(root, root / "self"), 1);
  EXPECT_EQ(cgroup_memory(root, root / "self"), 1000);
  fs::remove_all(root);
  EXPECT_GE(usable_cores(), 1);
}

}  // namespace
}  // namespace weir::http
