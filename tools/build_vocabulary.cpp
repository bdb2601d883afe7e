// Usage: build_vocabulary INPUT OUTPUT
// Turns the output of export_vocabulary.ts into the tables of tokens/vocabulary_tables.h.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tokens/vocabulary_tables.h"

namespace weir::bpe {
namespace {

void require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error{problem};
}

std::vector<std::string_view> split_tokens(std::string_view file) {
  std::vector<std::string_view> tokens;
  while (!file.empty()) {
    tokens.push_back(file.substr(1, static_cast<std::uint8_t>(file.front())));
    file.remove_prefix(tokens.back().size() + 1);
    require((tokens.size() <= kByteTokens) == (tokens.back().size() == 1),
            "the single bytes must rank first");
  }
  require(tokens.size() > kByteTokens && tokens.size() < kNoToken, "too few or too many tokens");
  return tokens;
}

// Lays the trie out in order of rank, so that the paths of common tokens share cache lines.
class TrieBuilder {
 public:
  explicit TrieBuilder(const std::vector<std::string_view>& tokens) {
    for (const std::string_view token : tokens) sorted_.push_back(token);
    std::ranges::sort(sorted_);
    spans_[0] = {0, sorted_.size()};
    for (Token token = 0; token < tokens.size(); ++token) {
      std::size_t node = 0;
      for (std::size_t depth = 0; depth < tokens[token].size(); ++depth) {
        if (nodes_[node].base == 0) place_children(node, depth);
        node = nodes_[node].base + static_cast<std::uint8_t>(tokens[token][depth]);
      }
      nodes_[node].token = token;
    }
  }

  [[nodiscard]] std::vector<TrieNode> finish() && {
    nodes_.resize(highest_base_ + 256);
    return std::move(nodes_);
  }

 private:
  static constexpr std::size_t kNodesMax = TrieNode::kNoParent;

  // The sorted tokens that pass through a node.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  struct Child {
    std::uint8_t label = 0;
    Span span;
  };

  [[nodiscard]] std::vector<Child> children_of(Span span, std::size_t depth) const {
    std::vector<Child> children;
    for (std::size_t index = span.begin; index < span.end; ++index) {
      if (sorted_[index].size() == depth) continue;
      const auto label = static_cast<std::uint8_t>(sorted_[index][depth]);
      if (children.empty() || children.back().label != label) children.push_back({label, {index}});
      children.back().span.end = index + 1;
    }
    return children;
  }

  void place_children(std::size_t node, std::size_t depth) {
    const auto children = children_of(spans_[node], depth);
    std::size_t base = cursor_ - children.front().label;
    const auto is_taken = [&](const Child& child) {
      return nodes_.at(base + child.label).parent != TrieNode::kNoParent;
    };
    while (std::ranges::any_of(children, is_taken)) ++base;
    highest_base_ = std::max(highest_base_, base);
    nodes_[node].base = base;
    for (const Child& child : children) {
      nodes_[base + child.label].parent = node;
      spans_[base + child.label] = child.span;
    }
    // Nodes with one child fill the gaps that the others leave.
    if (children.size() == 1) cursor_ = base + children.front().label + 1;
  }

  std::vector<std::string_view> sorted_;
  std::vector<TrieNode> nodes_ = std::vector<TrieNode>(kNodesMax);
  std::vector<Span> spans_ = std::vector<Span>(kNodesMax);
  std::size_t cursor_ = 256;  // Keeps bases above 0, which marks a leaf.
  std::size_t highest_base_ = 0;
};

// The token that each prefix of `text` is, if any, by its length less one.
std::vector<Token> prefixes_of(const std::vector<TrieNode>& trie, std::string_view text) {
  std::vector<Token> prefixes(text.size(), kNoToken);
  std::size_t node = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const std::size_t child = trie[node].base + static_cast<std::uint8_t>(text[index]);
    if (trie[child].parent != node) break;
    node = child;
    prefixes[index] = trie[node].token;
  }
  return prefixes;
}

// tiktoken's data has no merges, only ranks. A token is made from the two into which the tokens
// before it encode its bytes. Counting is exact only if every token has such a pair.
TokenInfo describe(const Tables& tables, const std::vector<TrieNode>& trie, Token token,
                   std::string_view text) {
  TokenInfo info{kNoToken, kNoToken, kNoToken, text.size()};
  const auto prefixes = prefixes_of(trie, text);
  for (std::size_t split = 1; split < text.size(); ++split) {
    const Token left = prefixes[split - 1];
    if (left != kNoToken) info.shorter = left;
    if (left >= token || info.left != kNoToken) continue;
    const Token right = prefixes_of(trie, text.substr(split)).back();
    if (right < token && tables.stay_apart(left, right)) {
      info.left = left;
      info.right = right;
    }
  }
  require(token < kByteTokens || info.left != kNoToken, "a token is no merge of earlier ones");
  return info;
}

void add_merge(Tables& tables, Token token) {
  const std::uint64_t pair = Tables::pair_of(tables.tokens[token].left, tables.tokens[token].right);
  tables.merges[tables.slot_of(pair)] = {pair, token};
  tables.merge_filter[Tables::filter_word_of(pair)] |= Tables::filter_bits_of(pair);
}

void add_common(Tables& tables, ShortText text) {
  auto& bucket = tables.common[Tables::bucket_of(text)];
  auto* free = std::ranges::find(bucket, 0U, &ShortText::high);
  if (free != bucket.end()) *free = text;
}

void build(const char* input_path, const char* output_path) {
  std::ifstream input{input_path, std::ios::binary};
  require(input.good(), "cannot read the input");
  const std::string file{std::istreambuf_iterator<char>{input}, {}};
  const auto tokens = split_tokens(file);
  const auto trie = TrieBuilder{tokens}.finish();
  const auto tables = std::make_unique<Tables>();
  for (Token token = 0; token < tokens.size(); ++token) {
    const std::string_view text = tokens[token];
    tables->tokens[token] = describe(*tables, trie, token, text);
    if (token >= kByteTokens) add_merge(*tables, token);
    if (text.size() <= ShortText::kBytesMax) add_common(*tables, ShortText::of(text));
  }

  std::ofstream output{output_path, std::ios::binary};
  output.write(reinterpret_cast<const char*>(tables.get()), sizeof(Tables));
  output.write(reinterpret_cast<const char*>(trie.data()),
               static_cast<std::streamsize>(trie.size() * sizeof(TrieNode)));
  require(output.flush().good(), "cannot write the output");
}

}  // namespace
}  // namespace weir::bpe

int main(int argc, char** argv) try {
  weir::bpe::require(argc == 3, "usage: build_vocabulary INPUT OUTPUT");
  weir::bpe::build(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "build_vocabulary: %s\n", error.what());
  return 1;
}
