#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "diagnosis/breakdown.h"
#include "diagnosis/classifier.h"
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

using enum OutputNorm::Length;

// The tokens that are found verbose among answers of these lengths, each to 300 tokens of input.
std::int64_t verbose_among(const std::vector<std::int64_t>& outputs) {
  Classifier classifier;
  Breakdown breakdown;
  for (const std::int64_t output : outputs) {
    classifier.add({.requests = 1, .input = 300, .output = output}, breakdown);
  }
  const Figures& figures = breakdown.figures;
  EXPECT_EQ(figures[Figure::ordinary].tokens + figures[Figure::above_norm].tokens,
            figures[Figure::total].tokens);
  return figures[Figure::above_norm].tokens;
}

TEST(OutputNorm, SeldomBlamesTwoPercentOfALongTail) {
  for (const double spread : {0.2, 0.6, 0.9}) {
    int wronged = 0;
    for (unsigned seed = 1; seed <= 200; ++seed) {
      Lengths lengths{seed, spread};
      std::vector<std::int64_t> outputs(400);
      std::ranges::generate(outputs, [&] { return lengths.near(400); });
      const std::int64_t all =
          std::reduce(outputs.begin(), outputs.end()) + 300 * std::ssize(outputs);
      if (verbose_among(outputs) * 50 > all) ++wronged;
    }
    EXPECT_LE(wronged, 2) << spread;
  }
}

TEST(OutputNorm, BlamesAnswersInItsTailOnceTheyRecur) {
  const auto verbose_after_norm = [](std::initializer_list<std::int64_t> last, int apart) {
    std::vector<std::int64_t> outputs;
    for (const std::int64_t output : last) {
      for (int call = 0; call < apart; ++call) outputs.push_back(call % 2 == 0 ? 50 : 150);
      outputs.push_back(output);
    }
    return verbose_among(outputs);
  };
  EXPECT_EQ(verbose_after_norm({600, 600}, 50), 0);
  EXPECT_EQ(verbose_after_norm({600, 600, 600}, 50), 1500);
  EXPECT_EQ(verbose_after_norm({600, 600, 600}, 120), 0);
  EXPECT_EQ(verbose_after_norm({2000}, 50), 1900);
}

TEST(OutputNorm, IsNotSetByVerboseAnswersAmongTheFirst) {
  OutputNorm norm;
  for (const int output : {100, 4000, 90, 110, 5000, 100, 95, 105})
    EXPECT_EQ(norm.add(output), usual);
  EXPECT_EQ(norm.usual(), 100);
  EXPECT_EQ(norm.add(1000), verbose);
}

TEST(OutputNorm, TakesALastingChangeForTheNewNorm) {
  OutputNorm norm;
  for (int call = 0; call < 50; ++call) norm.add(100);
  for (int call = 0; call < 1000; ++call) EXPECT_EQ(norm.add(2000), verbose);
  for (int call = 0; call < 50; ++call) EXPECT_EQ(norm.add(2000), usual);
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
