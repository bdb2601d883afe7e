#include <gtest/gtest.h>

#include <random>

#include "core/crypto.h"
#include "core/request_id.h"
#include "core/result.h"
#include "core/text.h"
#include "core/time.h"
#include "core/units.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST(Decimal, ReadsExactly) {
  EXPECT_EQ(parse_decimal("0.25", 9), 250'000'000);
  EXPECT_EQ(parse_decimal("1.5e-7", 9), 150);
  EXPECT_EQ(parse_decimal("12E+2", 0), 1200);
  EXPECT_EQ(parse_decimal("1.500000000000000000000000", 1), 15);
  EXPECT_EQ(parse_decimal("0e999", 9), 0);
  EXPECT_EQ(parse_decimal("9223372036854775807", 0), INT64_MAX);
}

TEST(Decimal, RefusesWhatItCannotHold) {
  for (const char* text :
       {"", ".", "-1", "1.2.3", "1e", "e5", "abc", " 1", "1e 6", "1e-10", "1e10", "1e2147483647"}) {
    EXPECT_EQ(parse_decimal(text, 9), std::nullopt) << text;
  }
  EXPECT_EQ(parse_decimal("9223372036854775808", 0), std::nullopt);
}

TEST(Decimal, WritesWhatItReads) {
  EXPECT_EQ(format_dollars(0), "0");
  EXPECT_EQ(format_dollars(100 * kDollar), "100");
  EXPECT_EQ(format_dollars(-150), "-0.00000015");
  std::mt19937_64 random{1};
  for (int i = 0; i < 2000; ++i) {
    const auto count = static_cast<std::int64_t>(random() >> (1 + i % 63));
    ASSERT_EQ(parse_decimal(format_decimal(count, i % 19), i % 19), count);
  }
}

TEST(Priority, ReadsAnyCase) {
  EXPECT_EQ(parse_priority("LoW"), Priority::low);
  EXPECT_EQ(parse_priority(name_of(Priority::critical)), Priority::critical);
  EXPECT_EQ(parse_priority("high"), std::nullopt);
}

TEST(Time, ReadsEachFormAndWritesUtc) {
  const Time day{std::chrono::sys_days{2027y / 1 / 2}};
  EXPECT_EQ(parse_time("2027-01-02"), day);
  EXPECT_EQ(parse_time("2027-01-02 03:04:05"), day + 3h + 4min + 5s);
  EXPECT_EQ(parse_time("2027-01-02T09:00:00.25+09:00"), day + 250ms);
  EXPECT_EQ(format_time(day), "2027-01-02T00:00:00Z");
  EXPECT_EQ(format_time(day + 250ms), "2027-01-02T00:00:00.25Z");
  for (const char* text :
       {"", "soon", "2027-02-30", "1969-12-31", "9999-01-01", "infinite-future"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

TEST(Time, RoundsWaitsUp) {
  EXPECT_EQ(format_wait(-1s), "0s");
  EXPECT_EQ(format_wait(1us), "1ms");
  EXPECT_EQ(format_wait(999ms), "999ms");
  EXPECT_EQ(format_wait(999'001us), "1s");
  EXPECT_EQ(format_wait(59'001ms), "1m0s");
  EXPECT_EQ(format_wait(2h + 5s), "2h0m5s");
}

TEST(Crypto, MatchesThePublishedDigests) {
  EXPECT_EQ(to_hex(bytes_of(sha256("abc"))),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(bytes_of(hmac_sha256("Jefe", "what do ya want for nothing?"))),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST(Crypto, UnsealsOnlyWhatIsUntouchedWithTheRightSecret) {
  const Digest secret = sha256("secret");
  for (const std::string plain : {"", "some text"}) {
    const std::string sealed = seal(secret, plain);
    EXPECT_NE(sealed, seal(secret, plain));
    EXPECT_EQ(unseal(secret, sealed), plain);
    EXPECT_EQ(unseal(sha256("other"), sealed), std::nullopt);
    for (std::size_t i = 0; i < sealed.size(); ++i) {
      std::string changed = sealed;
      changed[i] ^= 1;
      EXPECT_EQ(unseal(secret, changed), std::nullopt);
      EXPECT_EQ(unseal(secret, sealed.substr(0, i)), std::nullopt);
    }
  }
}

TEST(RequestId, KeepsItsTimeAndSortsByIt) {
  const RequestId id = RequestId::make(Time{1'800'000'000s});
  const auto parsed = RequestId::parse(id.text());
  ASSERT_TRUE(parsed);
  EXPECT_EQ(parsed->time, id.time);
  EXPECT_EQ(parsed->random, id.random);
  EXPECT_NE(RequestId::make(id.time).text(), id.text());
  EXPECT_LT(id.text(), RequestId::make(id.time + 1us).text());
}

TEST(RequestId, RefusesOtherText) {
  const std::string good = RequestId::make(kEpoch).text();
  for (const std::string& text : {std::string{}, good + "0", good.substr(1),
                                  good.substr(0, 33) + "g", "x" + good.substr(1)}) {
    EXPECT_FALSE(RequestId::parse(text)) << text;
  }
}

TEST(Text, IsMadeSafeForJson) {
  EXPECT_EQ(valid_utf8("é\n"), "é\n");
  EXPECT_EQ(valid_utf8("x\xff"), "x\\xff");
  EXPECT_EQ(json_quote("a\"\n"), R"("a\"\n")");
}

TEST(Result, NamesTheFieldAtFault) {
  const Result<int> result = invalid("rpm_limit", "must be a number");
  EXPECT_EQ(result.error().message, "rpm_limit must be a number");
  EXPECT_EQ(result.error().param, "rpm_limit");
  EXPECT_THROW(result.value(), std::runtime_error);
}

}  // namespace
}  // namespace weir
