#include <gtest/gtest.h>

#include <random>

#include "diagnosis/breakdown.h"
#include "diagnosis/output_norm.h"
#include "diagnosis/trend.h"

namespace weir {
namespace {

class Lengths {
 public:
  Lengths(unsigned seed, double spread) : random_{seed}, factor_{0, spread} {}
  std::int64_t near(double median) { return 1 + std::llround(median * factor_(random_)); }

 private:
  std::minstd_rand random_;
  std::lognormal_distribution<> factor_;
};

TEST(OutputNorm, BlamesLittleOfALongTail) {
  for (const double spread : {0.2, 0.6, 1.0}) {
    std::int64_t all = 0;
    std::int64_t blamed = 0;
    for (unsigned seed = 1; seed <= 200; ++seed) {
      Lengths lengths{seed, spread};
      OutputNorm norm;
      for (int call = 0; call < 200; ++call) {
        const std::int64_t output = lengths.near(200);
        all += output;
        if (norm.add(output)) blamed += output - norm.usual();
      }
    }
    EXPECT_LT(blamed * 100, all * (spread < 1 ? 1 : 6)) << spread;
  }
}

TEST(OutputNorm, IsNotSetByVerboseAnswersAmongTheFirst) {
  OutputNorm norm;
  for (const int output : {100, 4000, 90, 110, 5000, 100, 95, 105}) EXPECT_FALSE(norm.add(output));
  EXPECT_EQ(norm.usual(), 100);
  EXPECT_TRUE(norm.add(1000));
}

TEST(OutputNorm, TakesALastingChangeForTheNewNorm) {
  OutputNorm norm;
  for (int call = 0; call < 50; ++call) norm.add(100);
  for (int call = 0; call < 1000; ++call) EXPECT_TRUE(norm.add(2000));
  for (int call = 0; call < 50; ++call) EXPECT_FALSE(norm.add(2000));
}

int shifts_in(Trend& trend, int calls, const std::function<std::int64_t(int)>& tokens) {
  int shifts = 0;
  for (int call = 0; call < calls; ++call) shifts += trend.add(tokens(call), kEpoch) ? 1 : 0;
  return shifts;
}

TEST(Trend, IsQuietOnSteadyUseAndSeesItTripleOrFall) {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    Lengths lengths{seed, 0.2 + 0.004 * seed};
    Trend trend;
    EXPECT_EQ(shifts_in(trend, 1000, [&](int) { return lengths.near(1000); }), 0) << seed;
    EXPECT_EQ(shifts_in(trend, 1000, [&](int) { return lengths.near(3000); }), 1) << seed;
    EXPECT_EQ(shifts_in(trend, 1000, [&](int) { return lengths.near(1000); }), 1) << seed;
  }
}

TEST(Trend, IsQuietOnConversationsThatGrowAndStartAgain) {
  for (const int turns : {7, 25, 60, 200}) {
    Trend trend;
    EXPECT_EQ(shifts_in(trend, 2000, [&](int call) { return 2000 + 800 * (call % turns); }), 0)
        << turns;
  }
}

TEST(Breakdown, KeepsTheLargestSessionsAmongVeryMany) {
  Breakdown breakdown;
  for (std::int64_t call = 1; call <= 20'000; ++call) {
    Figures figures;
    figures[Figure::loops] = {1, 10, -call};
    breakdown.add_session({1, call % 100 == 0 ? "steady" : std::to_string(call)}, figures);
  }
  Breakdown stored;
  stored.add_encoded(breakdown.encoded());
  const SessionUse top = stored.top_sessions(Drain::amplification, 1).at(0);
  EXPECT_EQ(top.session.name, "steady");
  EXPECT_EQ(top.amount, (Amount{200, 2000, -2'010'000}));
}

}  // namespace
}  // namespace weir
