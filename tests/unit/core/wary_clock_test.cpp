#include "core/wary_clock.h"

#include <gtest/gtest.h>

namespace weir {
namespace {

using std::chrono::hours;

constexpr Time kWallStart = kEpoch + hours{500'000};
constexpr WaryClock::Instant kBoot;
constexpr hours kYear{24 * 365};

TEST(WaryClock, IgnoresAStepForwardThatIsPutRight) {
  WaryClock clock{kWallStart, kBoot};
  EXPECT_EQ(clock.now(kWallStart + kYear, kBoot + hours{1}), kWallStart + hours{1});
  EXPECT_EQ(clock.now(kWallStart + hours{23}, kBoot + hours{23}), kWallStart + hours{23});
  EXPECT_EQ(clock.now(kWallStart + kYear, kBoot + hours{25}), kWallStart + hours{25});
}

TEST(WaryClock, FollowsAStepForwardThatLastsADay) {
  WaryClock clock{kWallStart, kBoot};
  EXPECT_EQ(clock.now(kWallStart + kYear, kBoot + hours{23}), kWallStart + hours{23});
  EXPECT_EQ(clock.now(kWallStart + kYear, kBoot + hours{24}), kWallStart + kYear);
}

TEST(WaryClock, FollowsAStepBackAtOnce) {
  WaryClock clock{kWallStart, kBoot};
  EXPECT_EQ(clock.now(kWallStart - kYear, kBoot + hours{1}), kWallStart - kYear);
}

}  // namespace
}  // namespace weir
