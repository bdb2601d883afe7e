#pragma once

#include <optional>

#include "protocols/json_reader.h"
#include "tokens/tokenizer.h"

namespace weir {

// Walks the values of a chat request, which checks them, and sizes the input that they make.
class PromptMeasure {
 public:
  // With no vocabulary, text is checked but not counted.
  explicit PromptMeasure(std::optional<Vocabulary> vocabulary) : vocabulary_{vocabulary} {}

  // Any top-level member.
  void add_member(std::string_view name, ondemand::value value);
  // A value that is no part of the prompt.
  void check(ondemand::value value, int depth = 1) { walk(value, depth, Text::ignored); }

  [[nodiscard]] std::int64_t tokens() const { return text_tokens_ + media_tokens_; }
  // What to add to the body's size for a bound on its tokens: media count by kind, not by bytes.
  [[nodiscard]] std::int64_t media_adjustment() const { return media_tokens_ - media_bytes_; }
  [[nodiscard]] bool has_audio() const { return has_audio_; }

 private:
  enum class Text : std::uint8_t { ignored, plain, structured, media };

  void add_message(ondemand::value message);
  void add_content_part(ondemand::value part);
  void walk(ondemand::value value, int depth, Text kind);
  void add_text(std::string_view text, Text kind);

  std::optional<Vocabulary> vocabulary_;
  std::int64_t text_tokens_ = 0;
  std::int64_t media_tokens_ = 0;
  std::int64_t media_bytes_ = 0;
  bool has_audio_ = false;
};

}  // namespace weir
