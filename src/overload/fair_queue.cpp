#include "overload/fair_queue.h"

#include <algorithm>
#include <ranges>

#include "overload/shedding.h"

namespace weir {
namespace {

constexpr std::size_t kIdleTenantsMax = 4096;

}  // namespace

FairQueue::Level& FairQueue::level_of(const Waiter& waiter) {
  return levels_.at(static_cast<std::size_t>(waiter.priority));
}

Waiter& FairQueue::front() {
  Level& level = *std::find_if(levels_.rbegin(), levels_.rend(),
                               [](const Level& each) { return !each.turns.empty(); });
  return level.tenants[level.turns.begin()->second].line.front();
}

Waiter* FairQueue::push(Waiter& waiter, const QueueConfig& bounds) {
  Level& level = level_of(waiter);
  if (level.tenants.size() > level.turns.size() + kIdleTenantsMax) level.forget_idle_tenants();
  Tenant& tenant = level.tenants[waiter.tenant];
  if (std::ssize(tenant.line) >= bounds.max_waiting_per_tenant) return &waiter;
  if (tenant.line.empty()) {
    tenant.served = std::max(tenant.served, level.pace);  // Time away earns no credit.
    level.turns.emplace(tenant.served, waiter.tenant);
  }
  tenant.weight = waiter.weight;
  tenant.line.push_back(waiter);
  tenant.waiting_tokens += waiter.tokens;
  level.waiting_tokens += waiter.tokens;
  if (++size_ <= bounds.max_waiting) return nullptr;
  Waiter& dropped = least_deserving();
  remove(dropped);
  return &dropped;
}

// The newest call of the longest line, at the lowest priority.
Waiter& FairQueue::least_deserving() {
  Level& level =
      *std::ranges::find_if(levels_, [](const Level& each) { return !each.turns.empty(); });
  const auto longest = std::ranges::max_element(level.tenants, {}, [](const auto& tenant) {
    return std::pair{tenant.second.line.size(), tenant.second.waiting_tokens};
  });
  return longest->second.line.back();
}

void FairQueue::remove(Waiter& waiter) {
  Level& level = level_of(waiter);
  Tenant& tenant = level.tenants[waiter.tenant];
  tenant.line.erase(tenant.line.iterator_to(waiter));
  tenant.waiting_tokens -= waiter.tokens;
  level.waiting_tokens -= waiter.tokens;
  if (tenant.line.empty()) level.turns.erase({tenant.served, waiter.tenant});
  if (--size_ == 0) levels_ = {};  // Nobody is owed anything once nobody waits.
}

void FairQueue::serve(Waiter& waiter) {
  Level& level = level_of(waiter);
  Tenant& tenant = level.tenants[waiter.tenant];
  level.pace = std::max(level.pace, tenant.served);
  level.add_served(waiter.tenant, tenant, static_cast<double>(waiter.tokens));
  remove(waiter);
}

void FairQueue::correct(const Waiter& waiter, std::int64_t used) {
  Level& level = level_of(waiter);
  const auto tenant = level.tenants.find(waiter.tenant);
  if (tenant == level.tenants.end()) return;
  level.add_served(waiter.tenant, tenant->second, static_cast<double>(used - waiter.tokens));
}

void FairQueue::Level::add_served(OwnerId id, Tenant& tenant, double tokens) {
  auto turn = turns.extract({tenant.served, id});
  tenant.served += tokens / tenant.weight;
  if (turn.empty()) return;
  turn.value().first = tenant.served;
  turns.insert(std::move(turn));
}

void FairQueue::Level::forget_idle_tenants() {
  absl::erase_if(tenants, [](const auto& tenant) { return tenant.second.line.empty(); });
}

double FairQueue::tokens_ahead_of(const Waiter& newcomer) const {
  const auto priority = static_cast<std::size_t>(newcomer.priority);
  double ahead = 0;
  for (const Level& higher : levels_ | std::views::drop(priority + 1)) {
    ahead += static_cast<double>(higher.waiting_tokens);
  }
  const Level& level = levels_.at(priority);
  double start = level.pace;
  if (const auto own = level.tenants.find(newcomer.tenant); own != level.tenants.end()) {
    const Tenant& tenant = own->second;
    start =
        std::max(start, tenant.served + static_cast<double>(tenant.waiting_tokens) / tenant.weight);
  }
  for (const auto& [served, id] : level.turns) {
    if (served >= start) break;
    const Tenant& tenant = level.tenants.at(id);
    ahead += std::min(static_cast<double>(tenant.waiting_tokens), (start - served) * tenant.weight);
  }
  return ahead;
}

bool FairQueue::sheds(const Waiter& newcomer, int percent, ShedSteps steps) {
  Level& level = level_of(newcomer);
  const auto tenant = level.tenants.find(newcomer.tenant);
  if (tenant == level.tenants.end()) return weir::sheds(percent, newcomer.priority, false, steps);
  bool& is_shed = tenant->second.is_shed;
  return is_shed = weir::sheds(percent, newcomer.priority, is_shed, steps);
}

}  // namespace weir
