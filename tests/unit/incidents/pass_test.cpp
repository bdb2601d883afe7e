// What happens between the preparing of a step and its writing must reach the award.
#include "incidents/pass.h"

#include <gtest/gtest.h>

#include "incidents/surveyor.h"
#include "quota/rig.h"

namespace weir::test {
namespace {

using incidents::ReadProgress;

class PreparedPass : public testing::Test, public Rig {
 protected:
  PreparedPass() {
    config.plans["pro"] = {.name = "pro", .limits = {limit_of(1000, Unit::tokens, "day")}};
    reconfigure();
    make_user("ada", "pro");
    key = make_key({}, "ada");
    report(key, "first", 100, 0, clock.now() - 1h).value();
    const json::object fields{{"title", "Trouble"},
                              {"from", format_time(clock.now() - 2h)},
                              {"to", format_time(clock.now())},
                              {"compensation", {{"strategy", "refund"}}}};
    const auto declare = [&](Transaction& transaction) {
      return incidents::declare_incident(transaction.db, fields, actor, clock.now());
    };
    incident = loop.run(store->write(declare)).value();
    pass.emplace(incident, actor, accounts->directory(), quota->bookkeeper(), clock);
    const auto prepare = [&](Database& db) {
      ReadProgress progress;
      Result<> read = pass->read(db, progress);
      pass->prepare(db);
      return read;
    };
    loop.run(store->read(prepare)).value();
  }

  // Takes the step, and gives the tokens that it returned.
  std::int64_t write() {
    const auto step = [&](Transaction& transaction) { EXPECT_TRUE(pass->step(transaction)); };
    loop.run(store->append(step)).value();
    return integer("SELECT coalesce(sum(input), 0) FROM reversals");
  }

  const Actor actor{"test"};
  std::string key;
  incidents::Incident incident;
  std::optional<incidents::Pass> pass;
};

TEST_F(PreparedPass, ReturnsALateChargeToo) {
  report(key, "late", 30, 0, clock.now() - 1h).value();
  EXPECT_EQ(write(), 130);
}

TEST_F(PreparedPass, DoesNotReturnWhatWasRefundedSince) {
  release(key, "first").value();
  EXPECT_EQ(write(), 0);
}

TEST_F(PreparedPass, GrantsWhatHasRolledOverSince) {
  clock.advance(24h);
  EXPECT_EQ(write(), 100);
  EXPECT_EQ(integer("SELECT count(*) FROM accounts WHERE home > 0"), 1);
}

TEST_F(PreparedPass, LeavesAnOwnerWhosePlanHasChanged) {
  config.plans["pro"].limits = {limit_of(5000, Unit::tokens, "week")};
  reconfigure();
  EXPECT_EQ(write(), 0);
  EXPECT_TRUE(pass->left_some());
}

TEST_F(PreparedPass, AReadShowsItsProgressWhileItLasts) {
  incidents::Surveyor surveyor{*store, quota->refusals(), *accounts};
  std::optional<json::object> shown;
  const std::function<Result<>(Database&, ReadProgress&)> read =
      [&](Database& /*db*/, ReadProgress& progress) -> Result<> {
    progress.begin("counting", 10);
    progress.advance(3);
    shown = surveyor.progress_of(incident);
    return {};
  };
  loop.run(surveyor.read(incident, clock.now(), read)).value();
  EXPECT_EQ(shown, (json::object{{"stage", "counting"}, {"done", 3}, {"total", 10}}));
  EXPECT_FALSE(surveyor.progress_of(incident));
}

}  // namespace
}  // namespace weir::test
