#include "http/idle_pool.h"

#include <array>
#include <unordered_map>

#include "http/resources.h"

namespace weir::http {
namespace {

constexpr std::size_t kIdleMax = 1024;
// Together under the minute after which many load balancers forget a connection.
constexpr Micros kSweepInterval = std::chrono::seconds{10};
constexpr std::uint64_t kSweepsKept = 5;

}  // namespace

IdlePool& IdlePool::of(const std::string& key) {
  return Reactor::current().local<std::unordered_map<std::string, IdlePool>>()[key];
}

std::unique_ptr<Channel> IdlePool::take() {
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Channel> channel = std::move(idle_.back().channel);
  idle_.pop_back();
  channel->on_input(nullptr);
  return channel;
}

void IdlePool::put(std::unique_ptr<Channel> channel) {
  if (resources.descriptors_over(kIdleDescriptorsPercent) > 0) return;
  if (idle_.size() == kIdleMax) idle_.pop_front();
  watch(*channel);
  idle_.push_back({std::move(channel), sweeps_});
  if (!sweep_timer_) sweep_later();
}

// The wait that this starts is the one that brings the next response, so watching costs nothing.
void IdlePool::watch(Channel& channel) {
  channel.on_input([this, &channel] {
    std::array<char, 1> byte{};
    if (channel.read(byte).io == Io::wants_read) {
      watch(channel);  // TLS has messages of its own.
    } else {
      std::erase_if(idle_, [&](const Idle& idle) { return idle.channel.get() == &channel; });
    }
  });
}

void IdlePool::sweep_later() {
  sweep_timer_ = Loop::current().after(kSweepInterval, [this] { sweep(); });
}

void IdlePool::sweep() {
  ++sweeps_;
  while (!idle_.empty() && sweeps_ - idle_.front().since_sweep >= kSweepsKept) idle_.pop_front();
  sweep_timer_.reset();
  if (!idle_.empty()) sweep_later();
}

}  // namespace weir::http
