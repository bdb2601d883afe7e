#include <limits>
#include <numeric>

#include "core/turns.h"
#include "protocols/memo.h"
#include "protocols/prompt_walk.h"
#include "protocols/request.h"

namespace weir {
namespace {

using Kind = PromptPart::Kind;

// OpenAI's overheads, which serve as the estimate for other providers too.
constexpr std::int64_t kTokensPerMessage = 3;
constexpr std::int64_t kTokensPerName = 1;
constexpr std::int64_t kTokensForReply = 3;
// About the longest definition that a provider supplies for a tool of its own.
constexpr std::int64_t kTokensPerBuiltinTool = 1000;

// A shorter part is counted about as fast as it is looked up.
constexpr std::size_t kRememberedBytesMin = 64;

constinit Memo remembered_counts{};

// Counts the text of one part. No part has more tokens than bytes, which bound_input relies on.
class TextCounter final : PromptWalk {
 public:
  TextCounter(Protocol protocol, Vocabulary vocabulary, StrictFinder& find)
      : PromptWalk{format_of(protocol), find}, vocabulary_{vocabulary} {}

  std::int64_t count(const PromptPart& part) {
    const JsonTree tree = JsonTree::of_checked(part.raw);
    const Json& value = tree.root();
    tokens_ = 0;
    switch (part.kind) {
      case Kind::message:
        if (value.is_object() || value.is_string()) tokens_ += kTokensPerMessage;
        if (value["name"].is_string()) tokens_ += kTokensPerName;
        walk(value);
        break;
      case Kind::system:
        walk(value);
        break;
      case Kind::tools:
      case Kind::schema:
        on_structure(value, Json::absent());
        break;
      case Kind::prompts:
      case Kind::suffix:
        add_prompts(value);
        break;
    }
    return tokens_;
  }

 private:
  void add(std::string_view text) { tokens_ += count_tokens(vocabulary_, text); }

  void add_prompts(const Json& prompts) {
    for (const Json& each : prompts.subtree()) {
      if (each.is_string()) on_text(each);
      if (each.is_number()) ++tokens_;
    }
  }

  void on_text(const Json& string) override { add(string.text(buffer_)); }

  // Providers write JSON out in their own way; a token for each delimiter errs high.
  void on_structure(const Json& value, const Json& except) override {
    for (const Json& each : value.subtree()) {
      if (&each == &except) continue;
      if (!each.key().empty()) {
        add(each.key());
        ++tokens_;
      }
      if (each.is_object() || each.is_array()) continue;
      add(each.is_string() ? each.text(buffer_) : each.raw());
      ++tokens_;
    }
  }

  void on_text_file(const InlineData& file) override {
    const std::string text = file.bytes(0, file.size());
    // A lenient server may decode what is not strictly base64.
    if (text.empty()) tokens_ += static_cast<std::int64_t>(file.size());
    add(text);
  }

  Vocabulary vocabulary_;
  std::int64_t tokens_ = 0;
  std::string buffer_;
};

std::int64_t text_bytes(const PromptPart& part) { return std::ssize(part.raw) - part.media_bytes; }

std::int64_t times_sent(const PromptPart& part, const Request& request) {
  return part.kind == Kind::suffix ? request.layout.prompts : 1;
}

std::int64_t hidden_tool_tokens(const Layout& layout, const ModelTraits& model) {
  return (layout.has_tools ? model.tools_prompt_tokens : 0) +
         layout.builtin_tools * kTokensPerBuiltinTool;
}

Fingerprint key_of(const PromptPart& part, Protocol protocol, Vocabulary vocabulary) {
  const auto reading = static_cast<std::uint64_t>(protocol) << 16 |
                       static_cast<std::uint64_t>(vocabulary) << 8 |
                       static_cast<std::uint64_t>(part.kind);
  return Fingerprint::of(part.raw).then({reading});
}

// Empty if that means counting more than `new_bytes_max`.
std::vector<std::int64_t> count_parts_within(const Request& request, const ModelTraits& model,
                                             std::size_t new_bytes_max) {
  const Layout& layout = request.layout;
  const Vocabulary vocabulary = model.vocabulary.vocabulary;
  std::vector<std::int64_t> tokens(layout.parts.size() + 1);

  absl::InlinedVector<std::pair<std::size_t, std::optional<Fingerprint>>, 8> unseen;
  std::size_t new_bytes = 0;
  for (std::size_t index = 0; index < layout.parts.size(); ++index) {
    const PromptPart& part = layout.parts[index];
    std::optional<Fingerprint> key;
    if (part.raw.size() >= kRememberedBytesMin) key = key_of(part, request.protocol, vocabulary);
    if (const auto known = key ? remembered_counts.find(*key) : std::nullopt) {
      tokens[index] = *known;
      continue;
    }
    new_bytes += text_bytes(part);
    if (new_bytes > new_bytes_max) return {};
    unseen.emplace_back(index, key);
  }

  StrictFinder find;
  TextCounter counter{request.protocol, vocabulary, find};
  for (const auto& [index, key] : unseen) {
    tokens[index] = counter.count(layout.parts[index]);
    give_way();
    if (key) remembered_counts.keep(*key, static_cast<std::uint32_t>(tokens[index]));
  }

  for (std::size_t index = 0; index < layout.parts.size(); ++index) {
    tokens[index] *= times_sent(layout.parts[index], request);
  }
  for (const auto& [part, media] : layout.attachments) tokens[part] += model.tokens_of(media);
  const bool has_conversation = !format_of(request.protocol).messages_field.empty();
  tokens.back() = hidden_tool_tokens(layout, model) + (has_conversation ? kTokensForReply : 0);
  return tokens;
}

}  // namespace

std::int64_t bound_input(const Request& request, const ModelTraits& model) {
  std::int64_t bound = std::ssize(request.body) + hidden_tool_tokens(request.layout, model);
  for (const PromptPart& part : request.layout.parts) {
    bound += text_bytes(part) * times_sent(part, request) - std::ssize(part.raw);
  }
  for (const Attachment& attachment : request.layout.attachments) {
    const Media& media = attachment.media;
    // What is encrypted is text, which may have as many tokens as bytes.
    bound += media.kind == Media::Kind::encrypted ? media.amount : model.tokens_of(media);
  }
  return bound;
}

std::vector<std::int64_t> count_parts(const Request& request, const ModelTraits& model) {
  return count_parts_within(request, model, std::numeric_limits<std::size_t>::max());
}

std::int64_t count_input(const Request& request, const ModelTraits& model) {
  const std::vector<std::int64_t> tokens = count_parts(request, model);
  return std::reduce(tokens.begin(), tokens.end());
}

std::optional<std::int64_t> count_input_within(const Request& request, const ModelTraits& model,
                                               std::size_t new_bytes_max) {
  const std::vector<std::int64_t> tokens = count_parts_within(request, model, new_bytes_max);
  if (tokens.empty()) return std::nullopt;
  return std::reduce(tokens.begin(), tokens.end());
}

}  // namespace weir
