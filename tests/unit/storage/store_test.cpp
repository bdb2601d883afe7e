#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <thread>

#include "support/test_database.h"
#include "support/test_loop.h"

namespace weir::test {
namespace {

using testing::HasSubstr;
namespace fs = std::filesystem;

struct CommitCounter : BatchObserver {
  bool before_commit(Transaction& /*transaction*/) override { return ++commits < wanted; }
  void recover(Database& /*db*/) override { ++recoveries; }
  std::atomic<int> commits = 0;
  std::atomic<int> recoveries = 0;
  std::atomic<int> wanted = 0;
};

class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    store->startup_database().run_script("CREATE TABLE notes (value BIGINT)");
    loop.run(flush(*store)).value();
    store->observe(counter);
  }

  Task<Result<>> note(std::int64_t value) {
    return store->append([value](Transaction& transaction) {
      transaction.db.execute("INSERT INTO notes VALUES (?)", value);
    });
  }
  Result<> run_sql(std::string sql) {
    return loop.run(store->append([sql](Transaction& on) { on.db.run_script(sql); }));
  }
  std::int64_t sum() {
    return loop.run(read_integer(*store, "SELECT sum(value) FROM notes")).value();
  }

  TestLoop loop;
  TestDatabase database;
  const TempDirectory& directory = database.directory;
  CommitCounter counter;
  std::unique_ptr<Store> store = database.open().value();
};

// For what concerns the file, or counts commits, of which PostgreSQL also has idle ones.
class SqliteStoreTest : public StoreTest {
 protected:
  void SetUp() override {
    if (is_on_postgres()) GTEST_SKIP() << "only for SQLite";
  }
};

TEST_F(StoreTest, KeepsWhatWasWrittenInPrivateFiles) {
  ASSERT_TRUE(loop.run(note(7)));
  EXPECT_EQ(fs::status(directory.path).permissions(), fs::perms::owner_all);
  for (const auto& file : fs::directory_iterator{directory.path}) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file;
  }
  store.reset();
  store = database.open().value();
  EXPECT_EQ(sum(), 7);
}

TEST_F(SqliteStoreTest, JobsThatWaitTogetherShareACommitAndReadersDoNotWait) {
  std::promise<void> entered;
  std::promise<void> let_go;
  const auto slow = loop.start(store->append([&](Transaction& transaction) {
    transaction.db.execute("INSERT INTO notes VALUES (1000)");
    entered.set_value();
    let_go.get_future().wait();
  }));
  loop.pass({});
  entered.get_future().wait();
  std::vector<TestLoop::Pending<Result<>>> writes;
  for (int i = 0; i < 100; ++i) writes.push_back(loop.start(note(1)));

  EXPECT_EQ(sum(), 0);
  EXPECT_FALSE(*slow);
  let_go.set_value();
  for (const auto& write : writes) EXPECT_TRUE(loop.finish(write));
  EXPECT_EQ(counter.commits, 2);
  EXPECT_EQ(sum(), 1100);
}

TEST_F(StoreTest, AJobThatGivesAnErrorIsUndoneAlone) {
  std::vector<std::int64_t> committed;
  const auto write = [&](std::int64_t value) {
    return loop.start(store->write([&committed, value](Transaction& on) -> Result<std::int64_t> {
      on.db.execute("INSERT INTO notes VALUES (?)", value);
      on.on_commit([&committed, value] { committed.push_back(value); });
      if (value == 20) return invalid("value", "is wrong");
      return value;
    }));
  };
  const std::array writes{write(1), write(20), write(300)};

  EXPECT_EQ(loop.finish(writes[0]).value(), 1);
  EXPECT_EQ(loop.finish(writes[1]).error().message, "value is wrong");
  EXPECT_EQ(loop.finish(writes[2]).value(), 300);
  EXPECT_EQ(sum(), 301);
  EXPECT_THAT(committed, testing::ElementsAre(1, 300));
}

Task<std::string> exception_of(Task<Result<>> task) {
  try {
    co_await task;
  } catch (const std::exception& error) {
    co_return error.what();
  }
  co_return "";
}

TEST_F(StoreTest, AJobThatThrowsIsUndoneAndItsOwnerGetsTheException) {
  const auto job = [](Transaction& transaction) -> Result<> {
    transaction.db.execute("INSERT INTO notes VALUES (1)");
    throw std::logic_error{"a bug"};
  };
  EXPECT_EQ(loop.run(exception_of(store->write(job))), "a bug");
  EXPECT_EQ(sum(), 0);
  EXPECT_TRUE(store->healthy());
}

TEST_F(SqliteStoreTest, AFullDiskFailsTheWholeBatchUntilThereIsRoom) {
  ASSERT_TRUE(run_sql("INSERT INTO notes VALUES (1); PRAGMA max_page_count = 1"));
  bool published = false;
  const Result<> full = loop.run(store->append([&](Transaction& transaction) {
    transaction.db.execute("INSERT INTO notes VALUES (20)");
    transaction.on_commit([&] { published = true; });
    transaction.db.execute("INSERT INTO notes VALUES (zeroblob(100000))");
  }));

  EXPECT_EQ(full.error().cause, Cause::storage_unavailable);
  EXPECT_THAT(full.error().message, HasSubstr("full"));
  EXPECT_FALSE(published);
  EXPECT_FALSE(loop.run(note(300))) << "a write that would fit proves nothing";
  EXPECT_FALSE(store->healthy());
  EXPECT_EQ(sum(), 1);
}

TEST_F(SqliteStoreTest, TheLogStartsAgainUnderWritesWithNoPause) {
  constexpr std::uintmax_t kBytesACommit = 200'000;
  std::uintmax_t commits = 0;
  do {
    ASSERT_LT(++commits, 2000U) << "the log only grows";
    ASSERT_TRUE(run_sql("INSERT INTO notes VALUES (1), (zeroblob(200000))"));
  } while (fs::file_size(directory.path / "weir.db-wal") > commits * kBytesACommit / 2);

  store.reset();
  EXPECT_FALSE(fs::exists(directory.path / "weir.db-wal"));
  store = database.open().value();
  EXPECT_EQ(sum(), static_cast<std::int64_t>(commits));
}

struct RoomMaker : BatchObserver {
  bool before_commit(Transaction& /*transaction*/) override { return false; }
  void recover(Database& db) override { db.run_script("PRAGMA max_page_count = 100000"); }
};

TEST_F(SqliteStoreTest, RecoversWithNobodyWriting) {
  RoomMaker room_maker;
  store->observe(room_maker);
  ASSERT_FALSE(run_sql("PRAGMA max_page_count = 1; INSERT INTO notes VALUES (zeroblob(100000))"));

  while (!store->healthy()) std::this_thread::sleep_for(std::chrono::milliseconds{5});

  EXPECT_EQ(counter.recoveries, 1);
  EXPECT_TRUE(loop.run(note(5)));
  EXPECT_EQ(sum(), 5);
  store->close();
}

TEST_F(SqliteStoreTest, ALongJobTakesOneCommitAStep) {
  int steps = 0;
  EXPECT_TRUE(loop.run(store->write_in_steps([&](Transaction&) { return ++steps < 5; })));
  EXPECT_EQ(steps, 5);
  EXPECT_EQ(counter.commits, 5);
}

TEST_F(SqliteStoreTest, ClosingFinishesWhatIsUnderWayAndRefusesMore) {
  counter.wanted = 10;
  const auto write = loop.start(note(1));
  store->close();

  EXPECT_TRUE(loop.finish(write));
  EXPECT_EQ(counter.commits, 10);
  EXPECT_EQ(loop.run(note(20)).error().cause, Cause::storage_unavailable);
  EXPECT_EQ(sum(), 1);
}

TEST_F(StoreTest, ClosingWaitsForAReadUnderWay) {
  std::atomic<bool> has_ended = false;
  const auto slowly = [&](Database& /*db*/) -> Result<> {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    has_ended = true;
    return {};
  };
  const auto read = loop.start(store->read(slowly));
  store->close();

  EXPECT_TRUE(has_ended);
  EXPECT_TRUE(loop.finish(read));
}

TEST_F(StoreTest, AStalledLoopDelaysNoOther) {
  const auto stalled = loop.start(note(1));
  std::jthread{[&] {
    TestLoop other;
    EXPECT_TRUE(other.run(note(20)));
  }}.join();
  EXPECT_TRUE(loop.finish(stalled));
  EXPECT_EQ(sum(), 21);
}

TEST_F(StoreTest, AReaderCannotWrite) {
  EXPECT_FALSE(loop.run(read_integer(*store, "INSERT INTO notes VALUES (1)")));
  EXPECT_EQ(sum(), 0);
}

TEST_F(StoreTest, RefusesASecondOpening) {
  EXPECT_THAT(database.open().error().message, HasSubstr("another weir process"));
  EXPECT_TRUE(loop.run(note(1)));
}

TEST_F(StoreTest, RefusesANewerFormat) {
  ASSERT_TRUE(
      run_sql(is_on_postgres() ? "UPDATE format SET version = 999" : "PRAGMA user_version = 999"));
  store.reset();
  EXPECT_THAT(database.open().error().message, HasSubstr("a newer weir wrote it"));
}

TEST_F(SqliteStoreTest, RefusesAFileThatIsNoDatabase) {
  store.reset();
  std::ofstream{directory.path / "weir.db"} << std::string(5000, 'x');
  EXPECT_THAT(database.open().error().message, HasSubstr("not a database"));
}

}  // namespace
}  // namespace weir::test
