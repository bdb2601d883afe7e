#include "ledger/takings.h"

namespace weir {

void Till::note(const Entry& entry) {
  uncommitted_.push_back({is_call(entry.outcome) ? &calls_of(entry.deployment) : nullptr,
                          entry.protocol, entry.outcome, entry.estimated, entry.usage, entry.cost,
                          entry.operator_cost});
}

Takings::OfCalls& Till::calls_of(const std::string& deployment) {
  const auto known = takings_.by_deployment.find(deployment);
  if (known != takings_.by_deployment.end()) return known->second;
  const std::scoped_lock lock{mutex_};
  return takings_.by_deployment[deployment];
}

bool Till::before_commit(Transaction& transaction) {
  transaction.on_commit([this] {
    const std::scoped_lock lock{mutex_};
    for (const Noted& entry : uncommitted_) add(entry);
    uncommitted_.clear();
  });
  return false;
}

void Till::add(const Noted& entry) {
  Takings::OfOutcome& of_outcome = takings_.by_outcome.at(static_cast<std::size_t>(entry.outcome));
  ++of_outcome.entries;
  Nanodollars& sum = entry.cost < 0 ? of_outcome.credited : of_outcome.charged;
  add_money_to(sum, std::abs(entry.cost));
  if (entry.calls == nullptr) return;
  Takings::OfCalls& calls = *entry.calls;
  calls.usage += entry.usage;
  add_money_to(calls.cost, entry.cost);
  add_money_to(calls.operator_cost, entry.operator_cost);
  if (entry.outcome == Outcome::provider_error) return;
  calls.estimated += entry.estimated ? 1 : 0;
  calls.input.at(static_cast<std::size_t>(entry.protocol)).add(entry.usage.input);
  calls.output.at(static_cast<std::size_t>(entry.protocol)).add(entry.usage.output);
}

Takings Till::read() const {
  const std::scoped_lock lock{mutex_};
  return takings_;
}

}  // namespace weir
