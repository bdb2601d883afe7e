#include "quota/arrears.h"

namespace weir {
namespace {

constexpr Micros kArrearsRecheck = std::chrono::milliseconds{50};

}  // namespace

void Arrears::add(Entry entry) {
  // On PostgreSQL a commit that seemed to fail may have taken place. Only the spool can tell.
  if (store_.is_shared()) return;
  ++waiting_;
  spawn(pay(std::move(entry)));
}

Task<> Arrears::pay(Entry entry) {
  const auto charge = [&](Transaction& transaction) {
    bookkeeper_.charge_deferred(transaction, entry);
  };
  for (bool is_stored = false; !is_stored;) {
    co_await sleep_for(kArrearsRecheck);
    if (!store_.healthy()) continue;
    const Result<> stored = co_await store_.append(charge);
    is_stored = stored.has_value();
  }
  --waiting_;
}

}  // namespace weir
