#include "tokens/tokenizer.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "core/turns.h"
#include "tokens/ascii_cuts.h"
#include "tokens/piece_counter.h"
#include "tokens/pieces.h"

namespace weir {

namespace embedded {
std::string_view char_classes();
std::string_view o200k();
std::string_view cl100k();
}  // namespace embedded

namespace {

constexpr std::ptrdiff_t kBytesPerTurn = 16 << 10;

struct Family {
  std::string_view name;
  Vocabulary vocabulary;
};

// The first that matches wins.
constexpr auto kFamilies = std::to_array<Family>({
    {"gpt-4o", Vocabulary::o200k},
    {"chatgpt-4o", Vocabulary::o200k},
    {"gpt-4.1", Vocabulary::o200k},
    {"gpt-4.5", Vocabulary::o200k},
    {"gpt-5", Vocabulary::o200k},
    {"gpt-oss", Vocabulary::o200k},
    {"o1", Vocabulary::o200k},
    {"o3", Vocabulary::o200k},
    {"o4", Vocabulary::o200k},
    {"gpt-4", Vocabulary::cl100k},
    {"gpt-3.5", Vocabulary::cl100k},
    {"gpt-35", Vocabulary::cl100k},
    {"text-embedding-3", Vocabulary::cl100k},
    {"text-embedding-ada-002", Vocabulary::cl100k},
    {"davinci-002", Vocabulary::cl100k},
    {"babbage-002", Vocabulary::cl100k},
});

bool belongs_to(std::string_view model, std::string_view family) {
  return model.starts_with(family) && (model.size() == family.size() ||
                                       model.find_first_of("-.:", family.size()) == family.size());
}

// Counts pieces for as long as whole blocks can be cut, and gives the start of the next.
const char* count_ascii_pieces(bpe::PieceCounter& counter, const char* at, const char* end) {
  while (end - at >= bpe::kBlockBytes && static_cast<std::uint8_t>(*at) < 0x80) {
    const char* const block = at;
    for (bpe::BlockMask cuts = bpe::o200k_cuts(block); cuts != 0; cuts &= cuts - 1) {
      const char* const cut = block + std::countr_zero(cuts);
      counter.add(std::exchange(at, cut), cut);
    }
    if (at == block) break;
  }
  return at;
}

// Flattened, because a call for each character would cost more than classing it.
template <Vocabulary kVocabulary>
[[gnu::flatten]] std::int64_t count_pieces(std::string_view text) {
  constexpr bool kIsO200k = kVocabulary == Vocabulary::o200k;
  thread_local const auto recent = std::make_unique<bpe::RecentPieces>();
  const char* const end = text.data() + text.size();
  const bpe::Splitter splitter{embedded::char_classes(), end};
  bpe::PieceCounter counter{kIsO200k ? embedded::o200k() : embedded::cl100k(), *recent, end};
  for (const char* at = text.data(); at != end;) {
    const char* const turn_end = at + std::min(end - at, kBytesPerTurn);
    while (at < turn_end) {
      if constexpr (kIsO200k) at = count_ascii_pieces(counter, at, turn_end);
      const char* const piece_end = kIsO200k ? splitter.o200k_piece(at) : splitter.cl100k_piece(at);
      counter.add(at, piece_end);
      at = piece_end;
    }
    if (at != end) give_way();
  }
  return counter.total();
}

}  // namespace

VocabularyChoice vocabulary_for(std::string_view model) {
  // As resellers and fine-tuning name them.
  for (const std::string_view prefix : {"openai/", "ft:"}) {
    if (model.starts_with(prefix)) model.remove_prefix(prefix.size());
  }
  for (const Family& family : kFamilies) {
    if (belongs_to(model, family.name)) return {family.vocabulary, true};
  }
  return {};
}

std::int64_t count_tokens(Vocabulary vocabulary, std::string_view text) {
  return vocabulary == Vocabulary::o200k ? count_pieces<Vocabulary::o200k>(text)
                                         : count_pieces<Vocabulary::cl100k>(text);
}

}  // namespace weir
