#include "reconcile/run.h"

#include "ledger/ledger.h"
#include "reconcile/report_rows.h"
#include "routing/models.h"

namespace weir::reconcile {
namespace {

using std::chrono::steady_clock;

constexpr Micros kWriteStep{1000};
constexpr Micros kProgressInterval = std::chrono::milliseconds{250};

void expect_stored(const Result<>& stored) {
  if (!stored) throw StorageError{stored.error().message};
}

}  // namespace

Run::Run(const Books& books, Options options, Source source)
    : books{books},
      report{books.accounts, std::move(options), source, books.clock.now()},
      prices{books.models.catalogue()} {}

Task<> Run::read(absl::FunctionRef<void(Database&)> job) const {
  const auto step = [job](Database& db) -> Result<> {
    job(db);
    return {};
  };
  expect_stored(co_await books.ledger.store().read_in_background(step));
}

Task<> Run::write(absl::FunctionRef<void(Transaction&)> job) const {
  expect_stored(co_await books.ledger.store().append(job));
}

Task<> Run::write_each(std::size_t count, absl::FunctionRef<void(Transaction&, std::size_t)> job) {
  std::size_t next = 0;
  const auto step = [&](Transaction& transaction) {
    const auto until = steady_clock::now() + kWriteStep;
    job(transaction, next++);
    while (next < count && steady_clock::now() < until) job(transaction, next++);
  };
  while (next < count) {
    co_await write(step);
    co_await save_progress();
  }
}

Task<> Run::show_progress(std::string_view stage, std::int64_t done, std::int64_t total) {
  report.progress = {stage, done, total};
  return save_progress();
}

Task<> Run::save_progress() {
  if (steady_clock::now() - saved_at_ < kProgressInterval) co_return;
  saved_at_ = steady_clock::now();
  const ReportText text{json_text(report.summary())};
  const auto save = [&](Transaction& transaction) {
    update_report(transaction.db, report.id, text, books.clock.now());
  };
  co_await write(save);
}

}  // namespace weir::reconcile
