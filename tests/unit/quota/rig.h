#pragma once

#include <list>
#include <memory>
#include <string>

#include "counters/memory_counters.h"
#include "quota/meter.h"
#include "quota/standing.h"
#include "support/test_clock.h"
#include "support/test_limits.h"
#include "support/test_loop.h"
#include "support/test_store.h"

namespace weir::test {

// A proxied call. Its input has four bytes a token; a token costs 1 nanodollar in and 5 out.
class Call final : public Applicant {
 public:
  Call(Quota& quota, Parties parties, std::int64_t input, std::int64_t cap,
       std::string_view session = {});

  Task<> count_input() override;
  [[nodiscard]] bool has_left() const override { return left; }
  [[nodiscard]] Entry entry(std::int64_t output) const;

  Hold hold;
  bool left = false;

 private:
  std::int64_t input_;
};

struct NewsLog : QuotaObserver {
  void on_progress(Transaction& transaction, const QuotaNews& news) override;
  void on_exhausted(Transaction& transaction, const QuotaNews& news) override;
  std::vector<std::string> heard;
};

// The real accounting parts on one data directory, with a test's clock and loop.
class Rig {
 public:
  // On Redis, each restart finds it empty.
  explicit Rig(bool on_redis = false) : on_redis_{on_redis} { restart(); }
  ~Rig() { stop(); }

  // Keeps only the data directory. No Call may be alive.
  void restart();
  void reconfigure();

  std::string make_key(const std::vector<Limit>& limits, const std::string& user = "");
  void make_user(const std::string& name, const std::string& plan);
  void set_limits(const std::string& key, const std::vector<Limit>& limits);
  void set_plan(const std::string& user, const std::string& plan);
  void grant(Scope scope, const std::string& key_or_user, std::int64_t tokens, Time expires);

  [[nodiscard]] Parties parties(const std::string& key) const;
  std::vector<Standing> standings(const std::string& key, std::string_view session = {});
  std::int64_t integer(std::string_view sql) { return loop.run(read_integer(*store, sql)).value(); }

  std::unique_ptr<Call> call(const std::string& key, std::int64_t input, std::int64_t cap,
                             std::string_view session = {});
  Result<> admit(Call& call) { return loop.run(quota->admit(call.hold, call)); }
  Result<> settle(Call& call, std::int64_t output);

  [[nodiscard]] Meter::Reservation reservation(const std::string& key, const std::string& id,
                                               std::int64_t input, std::int64_t cap,
                                               Micros lease = 10min) const;
  [[nodiscard]] Meter::Settlement settlement(const std::string& key, const std::string& id,
                                             std::int64_t input, std::int64_t output,
                                             std::optional<Time> time = {}) const;
  Result<Meter::Receipt> reserve(const std::string& key, const std::string& id, std::int64_t input,
                                 std::int64_t cap, Micros lease = 10min);
  Result<Meter::Receipt> report(const std::string& key, const std::string& id, std::int64_t input,
                                std::int64_t output, std::optional<Time> time = {});
  Result<Meter::Receipt> release(const std::string& key, const std::string& id);

  TestLoop loop;
  TestClock clock;
  TempDirectory directory;
  CommitFaults faults;
  NewsLog news;
  Config config;
  std::unique_ptr<Store> store;
  std::unique_ptr<Accounts> accounts;
  std::optional<Ledger> ledger;
  std::unique_ptr<Counters> counters;
  std::optional<Quota> quota;
  std::optional<Meter> meter;

 private:
  void stop();
  void edit(const Accounts::Edit& job);

  std::list<Parties> shown_;  // What standings point into.
  int grants_ = 0;
  bool on_redis_;
};

}  // namespace weir::test
