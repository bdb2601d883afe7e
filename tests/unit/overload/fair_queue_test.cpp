#include "overload/fair_queue.h"

#include <gtest/gtest.h>

#include <deque>

namespace weir {
namespace {

using enum Priority;

class FairQueueTest : public testing::Test {
 protected:
  Waiter& make(OwnerId tenant, std::int64_t tokens, Priority priority = normal, double weight = 1) {
    return waiters_.emplace_back(Waiter{{}, priority, tenant, weight, tokens});
  }
  Waiter* add(OwnerId tenant, std::int64_t tokens, Priority priority = normal, double weight = 1) {
    return queue_.push(make(tenant, tokens, priority, weight), bounds_);
  }
  Waiter& serve() {
    Waiter& first = queue_.front();
    queue_.serve(first);
    return first;
  }

  QueueConfig bounds_;
  std::deque<Waiter> waiters_;
  FairQueue queue_;
};

TEST_F(FairQueueTest, PriorityComesBeforeFairness) {
  add(1, 1, low);
  add(2, 1, normal);
  add(3, 9000, critical);
  add(3, 9000, critical);
  for (const OwnerId tenant : {3, 3, 2, 1}) EXPECT_EQ(serve().tenant, tenant);
  EXPECT_TRUE(queue_.empty());
}

TEST_F(FairQueueTest, SharesTokensByWeight) {
  for (int i = 0; i < 2; ++i) {
    add(0, 8000);
    add(1, 200);
    add(2, 200, normal, 3);
  }
  std::array<double, 3> served{};
  for (int i = 0; i < 20'000; ++i) {
    const Waiter& waiter = serve();
    served.at(waiter.tenant) += static_cast<double>(waiter.tokens);
    add(waiter.tenant, waiter.tokens, normal, waiter.weight);
  }
  EXPECT_NEAR(served[0] / served[1], 1, 0.02);
  EXPECT_NEAR(served[2] / served[1], 3, 0.02);
}

TEST_F(FairQueueTest, ANewcomerHasNoCreditForItsAbsence) {
  for (int i = 0; i < 20; ++i) add(1, 100);
  for (int i = 0; i < 10; ++i) serve();
  for (int i = 0; i < 10; ++i) add(2, 100);
  int newcomers = 0;
  for (int i = 0; i < 10; ++i) newcomers += serve().tenant == 2 ? 1 : 0;
  EXPECT_EQ(newcomers, 5);
}

TEST_F(FairQueueTest, ATenantPaysForWhatItReallyUsed) {
  for (int i = 0; i < 10; ++i) {
    add(1, 100);
    add(2, 100);
  }
  queue_.correct(serve(), 550);
  for (const OwnerId tenant : {2, 2, 2, 2, 2, 2, 1}) EXPECT_EQ(serve().tenant, tenant);
}

TEST_F(FairQueueTest, BoundsEachTenant) {
  bounds_.max_waiting_per_tenant = 1;
  EXPECT_EQ(add(1, 1), nullptr);
  const Waiter* dropped = add(1, 1);
  EXPECT_EQ(dropped, &waiters_.back());
  EXPECT_EQ(add(2, 1), nullptr);
}

TEST_F(FairQueueTest, AFullQueueDropsTheLowestPriorityThenTheLargestTenant) {
  bounds_.max_waiting = 4;
  add(1, 1);
  add(1, 1);
  add(1, 1);
  add(2, 1, low);
  EXPECT_EQ(add(3, 1), &waiters_[3]);
  EXPECT_EQ(add(4, 1), &waiters_[2]);
  EXPECT_EQ(queue_.size(), 4);
}

TEST_F(FairQueueTest, OnlyAFloodersOwnCallsWaitBehindItsFlood) {
  for (int i = 0; i < 10; ++i) add(1, 1000);
  add(2, 100);
  add(3, 7, critical);
  EXPECT_EQ(queue_.tokens_ahead_of(make(1, 1)), 10'107);
  EXPECT_EQ(queue_.tokens_ahead_of(make(2, 1)), 207);
  EXPECT_EQ(queue_.tokens_ahead_of(make(4, 1)), 7);
  EXPECT_EQ(queue_.tokens_ahead_of(make(4, 1, low)), 10'107);
}

}  // namespace
}  // namespace weir
