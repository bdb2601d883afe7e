// What a job may rely on, whichever database is under it.
#include <gmock/gmock.h>

#include <limits>
#include <random>

#include "support/test_database.h"
#include "support/test_loop.h"

namespace weir::test {
namespace {

constexpr std::int64_t kOne = 1;

class Conformance : public testing::Test {
 protected:
  void write(const std::function<void(Database&)>& job) {
    const Result<> stored = loop.run(store->append([&](Transaction& on) { job(on.db); }));
    ASSERT_TRUE(stored) << stored.error().message;
  }
  void read(const std::function<void(Database&)>& job) {
    const Result<> done = loop.run(store->read([&](Database& db) {
      job(db);
      return Result<>{};
    }));
    ASSERT_TRUE(done) << done.error().message;
  }
  static void add_member(Database& db, std::int64_t user, std::string_view role = "") {
    db.new_row("team_members", kOne, user, role).next();
  }
  std::int64_t members() {
    return loop.run(read_integer(*store, "SELECT count(*) FROM team_members")).value();
  }

  TestLoop loop;
  TestDatabase database;
  std::unique_ptr<Store> store = database.open().value();
};

TEST_F(Conformance, AnyBytesComeBackAsTextAndAsABlobAndCanBeSearchedFor) {
  std::vector<std::string> texts{"", std::string{"a\0b", 3}, "\xFF", "\xC3", "é?'\\", "\U0010FE41"};
  std::mt19937 random{1};  // NOLINT(cert-msc*): the same each run.
  const std::string_view alphabet{"a\0\x80\xB8\xBB\x8F\xF4\xED\xA0\xC3\xF0\x9F", 12};
  while (texts.size() < 300) {
    std::string& text = texts.emplace_back(std::to_string(texts.size()));
    for (int i = 0; i < 8; ++i) text += alphabet[random() % alphabet.size()];
  }
  write([&](Database& db) {
    for (std::int64_t i = 0; i < std::ssize(texts); ++i) {
      add_member(db, i, texts[i]);
      db.queue("INSERT INTO write_probe VALUES (?, ?)", i, Blob{texts[i]});
    }
  });
  read([&](Database& db) {
    for (const std::string& text : texts) {
      Rows row = db.query(
          "SELECT role, filler FROM team_members JOIN write_probe ON id = user_id WHERE role = ?",
          text);
      ASSERT_TRUE(row.next());
      EXPECT_EQ(row.text(0), text);
      EXPECT_EQ(row.text(1), text);
      EXPECT_FALSE(row.is_null(0));
      EXPECT_FALSE(row.next());
    }
  });
}

TEST_F(Conformance, NumbersAndTheirSumsAreExact) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t number :
       {Limits::min(), Limits::max(), -kOne, 0 * kOne, 10'000 * kOne, -100'000'001 * kOne}) {
    write([&](Database& db) {
      db.queue("DELETE FROM team_members");
      add_member(db, number);
      Rows row = db.query("SELECT max(user_id), sum(user_id), count(*), '?' FROM team_members");
      ASSERT_TRUE(row.next());
      EXPECT_EQ(row.integer(0), number);
      EXPECT_EQ(row.integer(1), number);
      EXPECT_EQ(row.integer(2), 1);
      EXPECT_EQ(row.text(3), "?");
    });
  }
}

TEST_F(Conformance, ANullReadsAsNothing) {
  write([&](Database& db) {
    EXPECT_EQ(db.execute("INSERT INTO audit (changed_at) VALUES (?)", std::nullopt), 1);
    Rows row = db.query("SELECT id, changed_at, action FROM audit");
    ASSERT_TRUE(row.next());
    EXPECT_EQ(row.integer(0), 1);
    EXPECT_TRUE(row.is_null(1));
    EXPECT_EQ(row.integer(1), 0);
    EXPECT_EQ(row.text(2), "");
  });
}

TEST_F(Conformance, TextSortsByItsBytes) {
  write([&](Database& db) {
    std::int64_t user = 0;
    for (const std::string_view role : {"a", "é", "B", "_"}) add_member(db, ++user, role);
    std::string sorted;
    for (Rows rows = db.query("SELECT role FROM team_members ORDER BY role"); rows.next();) {
      sorted += rows.text(0);
    }
    EXPECT_EQ(sorted, "B_aé");
  });
}

TEST_F(Conformance, ALongResultComesWholeWithOtherStatementsBetweenItsRows) {
  for (const std::int64_t count : {63, 64, 65, 6000}) {
    write([&](Database& db) {
      db.queue("DELETE FROM team_members");
      for (std::int64_t user = 0; user < count; ++user) add_member(db, user);
    });
    read([&](Database& db) {
      std::int64_t seen = 0;
      for (Rows rows = db.query("SELECT user_id FROM team_members ORDER BY user_id");
           rows.next();) {
        if (seen % 50 == 0) {
          EXPECT_EQ(first_integer(db, "SELECT count(*) FROM team_members"), count);
        }
        EXPECT_EQ(rows.integer(0), seen++);
      }
      EXPECT_EQ(seen, count);
    });
  }
}

TEST_F(Conformance, WritesTakeEffectInTheirOrderHoweverTheyAreSent) {
  write([&](Database& db) {
    add_member(db, 1);
    db.queue("DELETE FROM team_members");
    add_member(db, 1);
    add_member(db, 2);
    EXPECT_EQ(db.execute("UPDATE team_members SET role = 'admin'"), 2);
    db.queue("DELETE FROM team_members WHERE user_id = 2");
    add_member(db, 2);
  });
  EXPECT_EQ(members(), 2);
}

TEST_F(Conformance, AnUndoneJobTakesOnlyItsOwnRowsWithIt) {
  const auto before = loop.start(store->append([](Transaction& on) { add_member(on.db, 1); }));
  const auto undone = loop.start(store->write([](Transaction& on) -> Result<> {
    EXPECT_EQ(first_integer(on.db, "SELECT count(*) FROM team_members"), 1);
    add_member(on.db, 2);
    return Error{};
  }));
  const auto after = loop.start(store->append([](Transaction& on) {
    for (std::int64_t user = 2; user < 40; ++user) {
      EXPECT_EQ(first_integer(on.db, "SELECT max(user_id) FROM team_members"), user - 1);
      add_member(on.db, user);
    }
  }));
  EXPECT_TRUE(loop.finish(before));
  EXPECT_FALSE(loop.finish(undone));
  EXPECT_TRUE(loop.finish(after));
  EXPECT_EQ(members(), 39);
}

TEST_F(Conformance, ARefusedRowFailsItsBatchAndRunsTheFallbackAndTheNextBatchWorks) {
  bool fell_back = false;
  const auto twice = [](Transaction& on) {
    add_member(on.db, 1);
    add_member(on.db, 1);
  };
  const Result<> stored = loop.run(store->append(twice, [&] { fell_back = true; }));
  EXPECT_EQ(stored.error().cause, Cause::storage_unavailable);
  EXPECT_TRUE(fell_back);
  write([](Database& db) { add_member(db, 2); });
  EXPECT_EQ(members(), 1);
  EXPECT_TRUE(store->healthy());
}

TEST_F(Conformance, AReadSeesOneMoment) {
  read([&](Database& db) {
    EXPECT_EQ(first_integer(db, "SELECT count(*) FROM team_members"), 0);
    TestLoop other;
    EXPECT_TRUE(other.run(store->append([](Transaction& on) { add_member(on.db, 1); })));
    EXPECT_EQ(first_integer(db, "SELECT count(*) FROM team_members"), 0);
  });
  EXPECT_EQ(members(), 1);
}

}  // namespace
}  // namespace weir::test
