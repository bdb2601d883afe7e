// A gateway lives through random weeks of use, refunds, grants and incidents.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "incidents/compensator.h"
#include "quota/rig.h"

namespace weir::test {
namespace {

using std::chrono::days;

constexpr std::array<std::string_view, 2> kModels{"m", "n"};

class StoryGateway : public Rig {
 public:
  StoryGateway(const std::vector<Limit>& plan, const std::vector<Limit>& own) {
    config.plans["pro"] = {.name = "pro", .limits = plan};
    reconfigure();
    make_user("ada", "pro");
    keys = {make_key(own, "ada"), make_key({}, "ada")};
    start_again();
  }

  void start_again() {
    compensator_.reset();
    restart();
    compensator_.emplace(*store, *accounts, *quota, clock);
  }

  void use(std::size_t key, const std::string& id, std::string_view model, std::int64_t input,
           std::int64_t output, Time time) {
    Meter::Settlement one = settlement(keys[key], id, input, output, time);
    one.entry.model = model;
    loop.run(meter->settle({&one, 1})).value();
  }

  void compensate(const json::object& incident) {
    const auto declare = [&](Transaction& transaction) {
      return incidents::declare_incident(transaction.db, incident, {"test"}, clock.now());
    };
    const std::string id = loop.run(store->write(declare)).value().id;
    const auto run = loop.run(compensator_->start(id, {"test"})).value();
    loop.run(run->ended()).value();
  }

  // The most tokens that the first key may use now.
  std::int64_t room() {
    std::int64_t room = kAmountMax;
    for (const Standing& standing : standings(keys[0])) {
      if (standing.limit->unit == Unit::tokens) room = std::min(room, standing.remaining());
    }
    return room;
  }

  std::vector<std::string> keys;

 private:
  std::optional<incidents::Compensator> compensator_;
};

std::vector<Limit> random_quotas(Dice& dice) {
  constexpr std::array kPeriods{"hour", "5h", "day", "week", "month", "total"};
  constexpr std::array kUnits{Unit::tokens, Unit::tokens, Unit::output_tokens, Unit::requests,
                              Unit::usd};
  std::vector<Limit> limits{limit_of(dice.between(500, 3000), Unit::tokens, "day")};
  for (std::int64_t more = dice.between(0, 3); more > 0; --more) {
    const Unit unit = dice.pick(kUnits);
    const std::int64_t size =
        unit == Unit::requests ? dice.between(3, 30) : dice.between(500, 20'000);
    Limit limit = limit_of(size, unit, dice.pick(kPeriods));
    if (limit.per.kind != Period::Kind::total && dice.one_in(2)) {
      limit.algorithm = static_cast<Algorithm>(dice.between(0, 2));
    }
    if (dice.one_in(5)) limit.models = {"m"};
    const auto is_same = [&](const Limit& other) { return other.same_subject(limit); };
    if (std::ranges::none_of(limits, is_same)) limits.push_back(limit);
  }
  return limits;
}

class Story {
 public:
  // A seed gives the same events whether or not its incidents are compensated.
  Story(int seed, bool compensates)
      : dice_{static_cast<std::uint64_t>(seed)},
        compensates_{compensates},
        gateway_{random_quotas(dice_), random_quotas(dice_)} {
    live(10 + seed % 50);
  }

  void live(int events) {
    for (; events > 0 && !testing::Test::HasFailure(); --events) {
      const std::int64_t roll = dice_.between(1, 20);
      if (roll <= 10) {
        use();
      } else if (roll <= 14) {
        const bool leaps = dice_.one_in(4) && now() < kNoon + days{60};
        pass(dice_.up_to(leaps ? Micros{days{12}} : Micros{9h}));
      } else if (roll <= 16) {
        release_one();
      } else if (roll == 17) {
        grant();
      } else {
        compensate(random_incident());
      }
    }
  }

  // Whatever was given back before, and whatever is refunded after, each charge comes back once.
  void expect_each_charge_back_once() {
    pass(1s);
    const json::object everything{{"title", "All"},
                                  {"from", format_time(now() - days{91})},
                                  {"to", format_time(now())},
                                  {"compensation", {{"strategy", "refund"}}}};
    gateway_.compensate(everything);
    while (!calls_.empty()) release_one();
    const Owners owners = gateway_.parties(gateway_.keys[0]).owners;
    for (const auto& [column, id] : {std::pair{"key_id", owners.key}, {"user_id", owners.user}}) {
      for (const std::string_view amount : {"input", "output"}) {
        EXPECT_EQ(gateway_.integer(
                      fmt::format("SELECT sum({}) FROM entries WHERE {} = {}", amount, column, id)),
                  0);
      }
    }
  }

  // Uses all that it can, as soon as it can. Gives the total so far at each of some dates.
  std::vector<std::int64_t> use_greedily() {
    std::vector<std::int64_t> totals{0};
    for (int step = 0; step < 12; ++step) {
      gateway_.start_again();
      const std::int64_t room = gateway_.room();
      gateway_.use(0, std::to_string(++ids_), "m", room, 0, now());
      totals.push_back(totals.back() + room);
      pass(dice_.up_to(dice_.one_in(3) ? Micros{days{15}} : Micros{20h}));
    }
    return totals;
  }

 private:
  struct Reported {
    std::size_t key;
    std::string id;
  };

  [[nodiscard]] Time now() const { return gateway_.clock.now(); }

  void pass(Micros time) { gateway_.clock.advance(time); }

  void use() {
    const Reported call{dice_.one_in(3) ? 1U : 0U, std::to_string(++ids_)};
    const std::string_view model = dice_.pick(kModels);
    const std::int64_t input = dice_.between(1, 600);
    const std::int64_t output = dice_.between(0, 200);
    const Time time = now() - (dice_.one_in(5) ? dice_.up_to(days{2}) : Micros{0});
    gateway_.use(call.key, call.id, model, input, output, time);
    calls_.push_back(call);
  }

  void release_one() {
    if (calls_.empty()) return;
    std::swap(dice_.pick(calls_), calls_.back());
    const Reported& call = calls_.back();
    gateway_.release(gateway_.keys[call.key], call.id).value();
    calls_.pop_back();
  }

  void grant() {
    const std::int64_t tokens = dice_.between(100, 2000);
    const Time expires = now() + 1h + dice_.up_to(dice_.one_in(2) ? Micros{days{40}} : Micros{20h});
    gateway_.grant(Scope::user, "ada", tokens, expires);
  }

  json::object random_incident() {
    constexpr std::array kStrategies{"reset", "refund", "refund", "proportional", "combined"};
    const std::string_view strategy = dice_.pick(kStrategies);
    json::object compensation{{"strategy", strategy}};
    if (strategy[0] != 'r') compensation["percent"] = dice_.between(1, 30);
    const Time to = now() + 1s - (dice_.one_in(2) ? dice_.up_to(days{3}) : Micros{0});
    return {{"title", "Trouble"},
            {"from", format_time(to - 1s - dice_.up_to(days{2}))},
            {"to", format_time(to)},
            {"models", dice_.one_in(4) ? json::array{"m"} : json::array{}},
            {"compensation", std::move(compensation)}};
  }

  // A restart is what makes the counters that are not fixed windows comparable: it rounds their use
  // to 15 minutes, both before and after.
  void compensate(const json::object& incident) {
    if (!compensates_) return;
    SCOPED_TRACE(json_text(incident));
    gateway_.start_again();
    const std::vector<Standing> before = gateway_.standings(gateway_.keys[0]);
    gateway_.compensate(incident);
    const std::vector<Standing> live = gateway_.standings(gateway_.keys[0]);
    gateway_.start_again();
    const std::vector<Standing> rebuilt = gateway_.standings(gateway_.keys[0]);
    ASSERT_EQ(live.size(), before.size());
    for (std::size_t i = 0; i < live.size(); ++i) {
      SCOPED_TRACE(live[i].subject());
      EXPECT_GE(live[i].remaining(), before[i].remaining());
      EXPECT_LE(live[i].resets_at, before[i].resets_at);
      if (live[i].limit->algorithm == Algorithm::fixed_window) {
        EXPECT_EQ(live[i].resets_at, before[i].resets_at);
      }
      EXPECT_EQ(rebuilt[i].used, live[i].used);
      EXPECT_EQ(rebuilt[i].granted, live[i].granted);
    }
  }

  Dice dice_;
  bool compensates_;
  StoryGateway gateway_;
  std::vector<Reported> calls_;
  int ids_ = 0;
};

void for_each_seed(void (*check)(int seed)) {
  const char* asked = std::getenv("WEIR_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const int seeds = asked == nullptr ? 20 : std::stoi(asked);
  for (int seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    check(seed);
  }
}

TEST(Compensation, NeverLowersWhatAnyoneCanUseByAnyDate) {
  for_each_seed([](int seed) {
    const std::vector<std::int64_t> without = Story{seed, false}.use_greedily();
    const std::vector<std::int64_t> with = Story{seed, true}.use_greedily();
    EXPECT_THAT(with, testing::Pointwise(testing::Ge(), without));
  });
}

TEST(Compensation, GivesEachChargeBackOnce) {
  for_each_seed([](int seed) { Story{seed, true}.expect_each_charge_back_once(); });
}

}  // namespace
}  // namespace weir::test
