#include "tokens/price.h"

#include <gtest/gtest.h>

#include <limits>

namespace weir {
namespace {

constexpr Attodollars kNano = 1'000'000'000;
constexpr auto kHuge = std::numeric_limits<std::int64_t>::max();

Price distinct_prices() {
  return {.input = kNano,
          .cached = 10 * kNano,
          .cache_write = 100 * kNano,
          .audio_input = 1'000 * kNano,
          .output = 10'000 * kNano,
          .reasoning = 100'000 * kNano,
          .audio_output = 1'000'000 * kNano};
}

TEST(Price, ChargesEachClassOutOfItsTotal) {
  EXPECT_EQ(distinct_prices().cost({.input = 10,
                                    .cached = 2,
                                    .cache_write = 3,
                                    .audio_input = 4,
                                    .output = 18,
                                    .reasoning = 6,
                                    .audio_output = 7}),
            7'654'321);
}

TEST(Price, ChargesNoTokenTwiceWhenClassesOverlap) {
  EXPECT_EQ(distinct_prices().cost({.input = 5, .cached = 4, .audio_input = 5}), 1'040);
  EXPECT_EQ(distinct_prices().cost({.input = 5, .cached = -4, .output = -1, .reasoning = 3}), 5);
}

TEST(Price, ChargesHourLongWritesOutOfWritesAndSearchesOnTop) {
  const Price price{.input = kNano,
                    .cache_write = 10 * kNano,
                    .cache_write_hour = 100 * kNano,
                    .search = 1'000 * kNano};
  EXPECT_EQ(price.cost({.input = 6, .cache_write = 5, .cache_write_hour = 3, .searches = 4}),
            4'321);
  EXPECT_EQ(price.cost({.input = 6, .cache_write = 2, .cache_write_hour = 9, .searches = -1}), 204);
}

TEST(PriceCeiling, CountsFees) {
  PriceCeiling ceiling{.input = kNano, .output = kNano, .search = 5 * kNano / 2};
  ceiling.allow_searches(3);
  EXPECT_EQ(ceiling.cost(1, 1), 10);
  EXPECT_EQ(ceiling.output_within(12, 1), 3);
  EXPECT_LT(ceiling.output_within(8, 1), 0);
  ceiling.allow_searches(kHuge);
  EXPECT_EQ(ceiling.cost(1, 1), kAmountMax);
}

TEST(Price, RoundsOnceHalfUp) {
  const Price price{.input = kNano / 4, .output = kNano / 4};
  EXPECT_EQ(price.cost({.input = 1}), 0);
  EXPECT_EQ(price.cost({.input = 1, .output = 1}), 1);
  EXPECT_EQ(price.cost({.input = 400'000'000'002}), 100'000'000'001);
}

TEST(Price, Saturates) {
  EXPECT_EQ((Price{.input = kHuge, .output = kHuge}.cost({.input = kHuge, .output = kHuge})),
            kAmountMax);
  EXPECT_EQ((PriceCeiling{kHuge, kHuge}.cost(kHuge, kHuge)), kAmountMax);
}

TEST(PriceCeiling, RoundsUp) {
  EXPECT_EQ((PriceCeiling{1, 1}.cost(0, 0)), 0);
  EXPECT_EQ((PriceCeiling{1, 1}.cost(1, 1)), 1);
  EXPECT_EQ((PriceCeiling{kNano, kNano}.cost(1, 1)), 2);
}

TEST(PriceCeiling, FindsTheMostOutputThatFits) {
  const PriceCeiling ceiling{kNano / 3, 7 * kNano / 9};
  for (Nanodollars budget = 34; budget < 200; ++budget) {
    const auto output = ceiling.output_within(budget, 100);
    EXPECT_LE(ceiling.cost(100, output), budget);
    EXPECT_GT(ceiling.cost(100, output + 1), budget);
  }
  EXPECT_LT(ceiling.output_within(33, 100), 0);
  EXPECT_LT(ceiling.output_within(-1, 0), 0);
  EXPECT_EQ((PriceCeiling{kNano, 0}.output_within(5, 5)), kAmountMax);
  EXPECT_EQ((PriceCeiling{0, 1}.output_within(kAmountMax, 5)), kAmountMax);
}

}  // namespace
}  // namespace weir
