// Random operations on the real parts, checked against quota/model.h. WEIR_SEEDS sets how many
// runs.
#include <gtest/gtest.h>

#include <cstdlib>

#include "quota/model.h"
#include "quota/rig.h"

namespace weir::test {
namespace {

constexpr int kSteps = 400;
constexpr Micros kLease = 40min;
constexpr Micros kSlidingLength = 2h;
constexpr Micros kSlidingStrictness = kSlidingLength / 60 + 15min;

struct Key {
  std::string secret;
  model::Owner own;
  std::map<Scope, model::Owner*> owners;
};

struct Running {
  int number = 0;
  Key* key = nullptr;
  Time time;
  model::Use use;
  std::unique_ptr<Call> proxied;  // Null for a reservation.
  // Something happened since its admission that docs/limits.md lists as able to overshoot.
  bool excused = false;
};

struct Metered {
  int number = 0;
  Key* key = nullptr;
  model::Use use;
  Meter::Status status = Meter::Status::charged;
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, std::map<std::string, int>& seen, bool on_redis = false)
      : dice_{seed}, seen_{seen}, rig_{on_redis} {
    edit_config();
    rig_.make_user("u", plan_);
    for (Key& key : keys_) {
      const bool slides = &key == &keys_.back();
      key.owners = {{Scope::gateway, &gateway_}, {Scope::key, &key.own}};
      if (!slides) key.owners[Scope::user] = &user_;
      key.own.limits =
          slides ? std::vector{limit_of(900, Unit::tokens, "2h", Algorithm::sliding_window)}
                 : random_limits(1);
      key.secret = rig_.make_key(key.own.limits, slides ? "" : "u");
    }
    bystander_ = rig_.make_key({});
  }

  void run() {
    const std::vector<std::pair<int, void (Simulation::*)()>> weighted{
        {32, &Simulation::admit},        {28, &Simulation::end_call},
        {6, &Simulation::repeat_settle}, {3, &Simulation::release_again},
        {2, &Simulation::settle_late},   {3, &Simulation::grant},
        {2, &Simulation::edit_key},      {1, &Simulation::change_plan},
        {1, &Simulation::edit_config},   {10, &Simulation::step_clock},
        {1, &Simulation::roll_up},       {1, &Simulation::crash},
        {8, &Simulation::compare_one}};
    std::vector<void (Simulation::*)()> operations;
    for (const auto& [weight, operation] : weighted) {
      operations.insert(operations.end(), weight, operation);
    }
    for (int step = 0; step < kSteps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE("step " + std::to_string(step) + " at " + format_time(now()));
      (this->*dice_.pick(operations))();
    }
    while (!running_.empty()) end_call();
    compare_all();
    rig_.restart();
    compare_all();
    EXPECT_EQ(rig_.integer("SELECT count(*) FROM entries"), entries_);
  }

 private:
  [[nodiscard]] Time now() const { return rig_.clock.now(); }
  Key& fixed_key() { return keys_.at(dice_.between(0, 1)); }

  std::vector<Limit> random_limits(std::int64_t scale) {
    static constexpr std::array kPeriods{"hour", "hour", "6h", "day", "total"};
    // Must change no decision. It also keeps expired grants on the owner's terms for good.
    std::vector limits{limit_of(1, Unit::tokens, "total", {}, Mode::shadow)};
    const auto add = [&](Unit unit, std::int64_t most) {
      const std::string_view per = dice_.pick(kPeriods);
      limits.push_back(
          limit_of(dice_.between(0, most * scale * (per == "total" ? 8 : 1)), unit, per));
    };
    if (!dice_.one_in(8)) add(Unit::tokens, 1200);
    if (dice_.one_in(3)) add(Unit::usd, 8000);
    if (dice_.one_in(3)) add(Unit::requests, 20);
    return limits;
  }

  // A sliding window may err strict, so its reading is checked against bounds and then believed.
  model::Balance sliding_balance(const Key& key) {
    const Standing actual = rig_.standings(key.secret).back();
    const Time horizon = now() + 2 * kSlidingLength - kSlidingStrictness;  // After a step back.
    const auto expect_within = [&](std::int64_t amount, bool held) {
      EXPECT_GE(amount, key.own.tokens_since(now() - kSlidingLength, held, horizon));
      EXPECT_LE(amount, key.own.tokens_since(now() - kSlidingLength - kSlidingStrictness, held));
    };
    expect_within(actual.used, false);
    expect_within(actual.held, true);
    return {.used = actual.used, .held = actual.held};
  }

  std::vector<std::pair<Limit, model::Balance>> balances(const Key& key) {
    std::vector<std::pair<Limit, model::Balance>> all;
    for (const auto& [scope, owner] : key.owners) {
      for (const Limit& limit : owner->limits) {
        if (limit.mode == Mode::shadow) continue;
        const bool slides = limit.algorithm == Algorithm::sliding_window;
        all.emplace_back(limit, slides ? sliding_balance(key) : owner->balance(limit, now()));
      }
    }
    return all;
  }

  void admit() {
    Running call{.number = ++calls_, .key = &dice_.pick(keys_), .time = now()};
    call.use = {dice_.between(1, 100), dice_.between(1, 400)};
    const auto expected = model::decide(balances(*call.key), call.use.input, call.use.output);
    const model::Decision actual = dice_.one_in(2) ? admit_proxied(call) : reserve(call);
    ASSERT_EQ(actual.refusal, expected.refusal);
    ASSERT_EQ(actual.cap, expected.cap);
    if (actual.refusal) {
      ++seen_[actual.refusal == Cause::quota_spent ? "spent" : "behind holds"];
      return;
    }
    ++seen_[actual.cap < call.use.output ? "cap lowered" : "admitted"];
    call.use.output = actual.cap;
    for (const auto& [scope, owner] : call.key->owners) {
      owner->holds[call.number] = {now(), call.use, owner->limits};
    }
    running_.push_back(std::move(call));
  }

  model::Decision admit_proxied(Running& call) {
    call.proxied = rig_.call(call.key->secret, call.use.input, call.use.output);
    call.proxied->demand.input = call.use.input;
    const Result<> admitted = rig_.admit(*call.proxied);
    if (!admitted) return {admitted.error().cause};
    return {{}, call.proxied->hold.lowered_cap.value_or(call.use.output)};
  }

  model::Decision reserve(const Running& call) {
    const auto receipt = rig_.reserve(call.key->secret, std::to_string(call.number), call.use.input,
                                      call.use.output, kLease);
    if (!receipt) return {receipt.error().cause};
    return {{}, receipt->cap.value()};
  }

  Result<Meter::Receipt> report(const Metered& call, std::optional<Time> time = {}) {
    return rig_.report(call.key->secret, std::to_string(call.number), call.use.input,
                       call.use.output, time);
  }

  void drop_holds(const Running& call) {
    for (const auto& [scope, owner] : call.key->owners) owner->holds.erase(call.number);
  }

  void excuse_running() {
    for (Running& call : running_) call.excused = true;
  }

  void record_charge(const Running& call, bool was_held) {
    ++entries_;
    for (const auto& [scope, owner] : call.key->owners) {
      const bool covered = owner->charge(call.number, call.time, call.use, now(), was_held);
      EXPECT_TRUE(covered || call.excused) << "the " << name_of(scope) << "'s quota is exceeded";
    }
    if (call.excused) excuse_running();
    ++seen_[call.excused ? "charged, excused" : "charged within quotas"];
  }

  void end_call() {
    if (running_.empty()) return;
    std::swap(dice_.pick(running_), running_.back());
    Running call = std::move(running_.back());
    running_.pop_back();
    drop_holds(call);
    if (dice_.one_in(2)) call.use.output = dice_.between(0, call.use.output);
    if (dice_.one_in(8)) return abandon(call);

    const bool fails = dice_.one_in(20);
    if (fails) rig_.faults.fail_after(0);
    const Metered metered{call.number, call.key, call.use};
    EXPECT_EQ(call.proxied ? rig_.settle(*call.proxied, call.use.output).has_value()
                           : report(metered).has_value(),
              !fails);
    if (fails) {
      ++seen_["failed commit"];
      rig_.faults.mend();
      EXPECT_TRUE(rig_.loop.run(flush(*rig_.store)));
      return;
    }
    record_charge(call, true);
    if (!call.proxied) metered_.push_back(metered);
  }

  void abandon(const Running& call) {
    if (call.proxied) return;
    EXPECT_EQ(rig_.release(call.key->secret, std::to_string(call.number)).value().status,
              Meter::Status::released);
    metered_.push_back({call.number, call.key, call.use, Meter::Status::released});
  }

  void repeat_settle() {
    if (metered_.empty()) return;
    const Metered& call = dice_.pick(metered_);
    const Meter::Receipt receipt = report(call).value();
    EXPECT_TRUE(receipt.duplicate);
    EXPECT_EQ(receipt.status, call.status);
  }

  void release_again() {
    if (metered_.empty()) return;
    Metered& call = dice_.pick(metered_);
    const auto receipt = rig_.release(call.key->secret, std::to_string(call.number)).value();
    EXPECT_EQ(receipt.duplicate, call.status != Meter::Status::charged);
    if (call.status == Meter::Status::charged) {
      call.status = Meter::Status::refunded;
      for (const auto& [scope, owner] : call.key->owners) owner->charges.erase(call.number);
      ++entries_;
      ++seen_["refund"];
    }
    EXPECT_EQ(receipt.status, call.status);
  }

  void settle_late() {
    const Running call{.number = ++calls_,
                       .key = &dice_.pick(keys_),
                       .time = now() - dice_.up_to(dice_.one_in(2) ? 1h : 30h),
                       .use = {dice_.between(0, 100), dice_.between(0, 100)},
                       .excused = true};
    metered_.push_back({call.number, call.key, call.use});
    EXPECT_FALSE(report(metered_.back(), call.time).value().duplicate);
    record_charge(call, false);
  }

  void grant() {
    Key& key = fixed_key();
    const bool to_user = dice_.one_in(3);
    model::Owner& owner = to_user ? user_ : key.own;
    const model::Grant grant{dice_.between(1, 600), now(),
                             now() + 1min + dice_.up_to(dice_.one_in(2) ? 2h : 50h)};
    rig_.grant(to_user ? Scope::user : Scope::key, to_user ? "u" : key.secret, grant.amount,
               grant.expires);
    owner.grants.push_back(grant);
    last_grant_ = std::max(last_grant_, now());
  }

  void edit_key() {
    Key& key = fixed_key();
    key.own.limits = random_limits(1);
    rig_.set_limits(key.secret, key.own.limits);
    excuse_running();
  }

  void change_plan() {
    plan_ = plan_ == "a" ? "b" : "a";
    rig_.set_plan("u", plan_);
    user_.limits = rig_.config.plans.at(plan_).limits;
    excuse_running();
  }

  void edit_config() {
    for (const char* name : {"a", "b"}) rig_.config.plans[name] = {name, random_limits(3)};
    rig_.config.limits = {limit_of(dice_.between(5000, 20'000), Unit::tokens, "day"),
                          limit_of(6, Unit::concurrent, "total")};
    rig_.reconfigure();
    gateway_.limits = rig_.config.limits;
    user_.limits = rig_.config.plans.at(plan_).limits;
    excuse_running();
  }

  void step_clock() {
    const Micros size = dice_.up_to(dice_.one_in(10) ? 20h : 50min);
    rig_.clock.advance(dice_.one_in(4) ? -size : size);
    if (dice_.one_in(5)) {
      rig_.clock.set(std::chrono::ceil<std::chrono::hours>(now()) - Micros{dice_.between(0, 1)});
    }
    if (now() < last_grant_) excuse_running();
    rig_.meter->expire_holds();
    std::erase_if(running_, [&](const Running& call) {
      const bool expired = !call.proxied && call.time + kLease <= now();
      if (expired) drop_holds(call);
      return expired;
    });
  }

  void roll_up() { EXPECT_TRUE(rig_.loop.run(rig_.ledger->roll_up())); }

  // Enough rows that writing the rollups takes several commits.
  void backfill() {
    std::vector<Meter::Settlement> batch;
    for (int bucket = 0; bucket < 300; ++bucket, ++entries_) {
      batch.push_back(rig_.settlement(bystander_, std::to_string(++calls_), 0, 0,
                                      now() - 48h - bucket * 15min));
    }
    EXPECT_TRUE(rig_.loop.run(rig_.meter->settle(batch)));
  }

  void crash() {
    if (dice_.one_in(2)) {
      backfill();
      rig_.faults.fail_after(1);
      rig_.loop.run(rig_.ledger->roll_up());
    }
    rig_.store->close();
    const bool is_midway = rig_.integer("SELECT next_owner FROM rollup_watermark") > 0;
    ++seen_[is_midway ? "crash inside a rollup" : "crash"];
    for (const Running& call : running_) drop_holds(call);
    running_.clear();
    rig_.restart();
  }

  void compare(const Key& key) {
    const auto expected = balances(key);
    std::vector<Standing> actual = rig_.standings(key.secret);
    std::erase_if(actual, [](const Standing& one) { return one.limit->mode == Mode::shadow; });
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const auto& [limit, balance] = expected[i];
      SCOPED_TRACE(actual[i].subject());
      ASSERT_EQ(*actual[i].limit, limit);
      EXPECT_EQ(actual[i].used, balance.used);
      EXPECT_EQ(actual[i].granted, balance.paid + balance.left);
      EXPECT_EQ(actual[i].held, balance.held);
      if (balance.paid > 0) ++seen_["paid by a grant"];
    }
  }

  void compare_one() { compare(dice_.pick(keys_)); }

  void compare_all() {
    for (const Key& key : keys_) {
      compare(key);
      const OwnerId id = rig_.parties(key.secret).owners.key;
      Totals ledger;
      const auto rollups = rig_.loop.run(rig_.ledger->usage(id, kEpoch, kNever));
      for (const Rollup& rollup : rollups.value()) ledger += rollup.totals;
      EXPECT_EQ(ledger.requests, std::ssize(key.own.charges));
      EXPECT_EQ(ledger.input + ledger.output, key.own.tokens_since(kEpoch, false));
    }
  }

  Dice dice_;
  std::map<std::string, int>& seen_;
  Rig rig_;
  model::Owner gateway_;
  model::Owner user_;
  std::array<Key, 3> keys_;
  std::string plan_ = "a";
  std::string bystander_;
  std::vector<Running> running_;
  std::vector<Metered> metered_;
  Time last_grant_;
  int calls_ = 0;
  std::int64_t entries_ = 0;
};

TEST(Simulation, AgreesWithTheModel) {
  const char* asked = std::getenv("WEIR_SEEDS");
  const int seeds = asked == nullptr ? 12 : std::stoi(asked);
  std::map<std::string, int> seen;
  for (int seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Simulation{static_cast<std::uint64_t>(seed), seen}.run();
  }
  for (const char* event :
       {"admitted", "cap lowered", "spent", "behind holds", "refund", "crash",
        "charged within quotas", "paid by a grant", "failed commit", "crash inside a rollup"}) {
    EXPECT_GT(seen[event], 0) << "the runs never met this: " << event;
    RecordProperty(event, seen[event]);
  }
}

TEST(Simulation, AgreesWithTheModelOnRedis) {
  std::map<std::string, int> seen;
  for (std::uint64_t seed = 1; seed <= 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Simulation{seed, seen, true}.run();
  }
  for (const char* event : {"refund", "crash", "paid by a grant", "failed commit"}) {
    EXPECT_GT(seen[event], 0) << "the runs never met this: " << event;
  }
}

}  // namespace
}  // namespace weir::test
