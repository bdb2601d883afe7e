#include "tokens/tokenizer.h"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

// Equality with tiktoken is tested in tests/e2e/tokenizer.test.js.
namespace weir {
namespace {

class Tokenizer : public testing::TestWithParam<Vocabulary> {
 protected:
  static std::int64_t count(std::string_view text) { return count_tokens(GetParam(), text); }
};

INSTANTIATE_TEST_SUITE_P(Vocabularies, Tokenizer,
                         testing::Values(Vocabulary::o200k, Vocabulary::cl100k));

TEST_P(Tokenizer, CountsPlainText) {
  EXPECT_EQ(count({}), 0);
  EXPECT_EQ(count("Hello, world!"), 4);
}

TEST_P(Tokenizer, ReadsNothingPastTheText) {
  const std::string text = "We'll see naïve 東京 words😀 interminable 1234  \n";
  for (std::size_t size = 1; size < text.size(); ++size) {
    const std::vector<char> alone(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(size));
    EXPECT_EQ(count({text.data(), size}), count({alone.data(), size})) << size;
  }
}

TEST_P(Tokenizer, CountsAnyBytes) {
  std::mt19937 random{1};
  for (int round = 0; round < 20'000; ++round) {
    std::vector<char> bytes(1 + random() % 24);
    for (char& byte : bytes) byte = static_cast<char>(random() | (round % 2 == 0 ? 0x80 : 0));
    const auto tokens = count({bytes.data(), bytes.size()});
    ASSERT_GE(tokens, 1);
    ASSERT_LE(tokens, std::ssize(bytes));
  }
}

TEST_P(Tokenizer, CountsPiecesLongerThanItRemembers) {
  constexpr std::size_t kSize = 12 << 20;
  EXPECT_EQ(count(std::string(kSize, 'a')), kSize / 8);
  EXPECT_EQ(count(std::string(kSize, ' ')), kSize / 128);
  EXPECT_EQ(count(std::string(kSize, '7')), kSize / 3);
}

TEST(VocabularyFor, KnowsOpenAiFamilies) {
  for (const char* model : {"gpt-4o-mini", "gpt-4.1", "gpt-5.4-nano", "o3", "openai/gpt-oss-20b",
                            "ft:gpt-4o-2024-08-06:acme::1"}) {
    EXPECT_TRUE(vocabulary_for(model).exact) << model;
    EXPECT_EQ(vocabulary_for(model).vocabulary, Vocabulary::o200k) << model;
  }
  for (const char* model : {"gpt-4", "gpt-4-turbo", "gpt-35-turbo", "text-embedding-3-small"}) {
    EXPECT_TRUE(vocabulary_for(model).exact) << model;
    EXPECT_EQ(vocabulary_for(model).vocabulary, Vocabulary::cl100k) << model;
  }
}

TEST(VocabularyFor, EstimatesForOtherModels) {
  for (const char* model : {"", "claude-opus-5", "o1x", "olmo-2", "text-embedding-004"}) {
    EXPECT_FALSE(vocabulary_for(model).exact) << model;
  }
}

}  // namespace
}  // namespace weir
