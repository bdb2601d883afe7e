#include "http/server.h"

#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <list>
#include <thread>

#include "core/log.h"
#include "http/acceptor.h"
#include "http/resources.h"
#include "http/signals.h"
#include "http/worker.h"

namespace weir::http {
namespace {

// Each open call takes two descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  resources.descriptor_limit =
      static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

bool is_short_of_descriptors() { return resources.descriptors_over(kIdleDescriptorsPercent) > 0; }

// The first worker's loop also accepts, takes the signals and leads the shutdown.
class ThreadedServer final : public Server {
 public:
  ThreadedServer(ServerOptions options, TlsContext identity, std::vector<Socket> sockets)
      : options_{std::move(options)},
        identity_{std::move(identity)},
        port_{sockets.front().local_address().port()},
        sockets_{std::move(sockets)} {
    for (int i = 0; i < std::max(options_.workers, 1); ++i) {
      workers_.emplace_back(options_, identity_);
    }
  }

  [[nodiscard]] std::uint16_t port() const override { return port_; }

  void run(Service& service, ServerHooks hooks) override {
    hooks_ = std::move(hooks);
    try {
      first_loop().run([&] { start(service); });
    } catch (...) {
      join_workers();
      throw;
    }
    join_workers();
  }

  void stop() override {
    first_loop().post([this] { drain(); });
  }

 private:
  Reactor& first_loop() { return workers_.front().loop(); }

  void start(Service& service) {
    on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); });
    if (hooks_.on_start) hooks_.on_start();
    for (std::size_t i = 1; i < workers_.size(); ++i) {
      threads_.emplace_back([&loop = workers_[i].loop()] { loop.run([] {}); });
    }
    for (Socket& listening : sockets_) {
      const auto take = [this, &service](Socket socket) {
        least_busy_worker().serve(std::move(socket), service);
        make_room();
      };
      // Connections that fell idle after the last was taken would keep out all who wait.
      const auto clear_way = [this] {
        if (!is_short_of_descriptors()) return;
        for (Worker& worker : workers_) worker.close_longest_unused();
      };
      acceptors_.emplace_back(std::move(listening), take, clear_way);
    }
  }

  // So that connections which send nothing cannot use up the descriptors.
  void make_room() {
    if (!is_short_of_descriptors()) return;
    std::ranges::max_element(workers_, {}, &Worker::connection_count)->close_longest_unused();
  }

  // SO_REUSEPORT would spread connections less evenly, and let a second process share the port.
  Worker& least_busy_worker() {
    const std::size_t start = ++accepted_;  // Equals take turns.
    Worker* best = &workers_[start % workers_.size()];
    for (Worker& worker : workers_) {
      if (worker.connection_count() < best->connection_count()) best = &worker;
    }
    return *best;
  }

  void on_signal(int signal) {
    if (signal == SIGHUP) {
      if (hooks_.on_reload && !draining_) hooks_.on_reload();
    } else if (draining_) {
      abandon();
    } else {
      drain();
    }
  }

  void drain() {
    if (std::exchange(draining_, true)) return;
    // Closing would reset the connections that the kernel has already agreed to.
    for (Acceptor& acceptor : acceptors_) acceptor.accept_waiting();
    acceptors_.clear();
    drain_timer_ = first_loop().after(options_.drain_timeout, [this] { abandon(); });
    for (Worker& worker : workers_) {
      worker.drain([this] { first_loop().post([this] { on_worker_drained(); }); });
    }
  }

  void abandon() {
    for (Worker& worker : workers_) worker.abandon();
  }

  void on_worker_drained() {
    if (++workers_drained_ == workers_.size()) spawn(finish());
  }

  Task<> finish() {
    drain_timer_.reset();
    try {
      if (hooks_.on_stop) co_await hooks_.on_stop();
    } catch (const std::exception& error) {
      log::error("shutting down failed: {}", error.what());
    }
    first_loop().stop();
  }

  void join_workers() {
    for (Worker& worker : workers_) worker.loop().stop();
    threads_.clear();
  }

  ServerOptions options_;
  TlsContext identity_;
  std::uint16_t port_;
  std::vector<Socket> sockets_;
  ServerHooks hooks_;
  std::deque<Worker> workers_;
  std::vector<std::jthread> threads_;
  std::list<Acceptor> acceptors_;
  std::size_t accepted_ = 0;

  bool draining_ = false;
  std::size_t workers_drained_ = 0;
  std::unique_ptr<Timer> drain_timer_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::listen(const ServerOptions& options) {
  raise_descriptor_limit();
  TlsContext identity;
  if (!options.certificate_file.empty() || !options.key_file.empty()) {
    auto loaded = load_server_identity(options.certificate_file, options.key_file);
    if (!loaded) return loaded.error();
    identity = std::move(*loaded);
  }
  auto sockets = listen_on(options.host, options.port);
  if (!sockets) return sockets.error();
  return std::make_unique<ThreadedServer>(options, std::move(identity), std::move(*sockets));
}

}  // namespace weir::http
