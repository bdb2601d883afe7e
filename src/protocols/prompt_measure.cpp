#include "protocols/prompt_measure.h"

namespace weir {
namespace {

using ondemand::json_type;

constexpr int kDepthMax = 128;

// OpenAI's overheads.
constexpr std::int64_t kTokensPerMessage = 3;
constexpr std::int64_t kTokensPerName = 1;
constexpr std::int64_t kTokensForReply = 3;
constexpr std::int64_t kTokensForTools = 12;

// About the most that an image or a page costs on the common models.
constexpr std::int64_t kTokensPerAttachment = 1600;
// Ten tokens a second, at 32 kbit/s in base64.
constexpr std::int64_t kAudioBytesPerToken = 500;

bool is(ondemand::value& value, json_type type) { return value.type().value() == type; }

}  // namespace

void PromptMeasure::add_member(std::string_view name, ondemand::value value) {
  if (name == "messages" && is(value, json_type::array)) {
    text_tokens_ += kTokensForReply;
    for (ondemand::value message : value.get_array()) add_message(message);
  } else if ((name == "tools" || name == "functions") && is(value, json_type::array)) {
    text_tokens_ += kTokensForTools;
    walk(value, 1, Text::structured);
  } else if (name == "response_format" || name == "documents") {
    walk(value, 1, Text::structured);
  } else {
    has_audio_ |= name == "audio" && is(value, json_type::object);
    check(value);
  }
}

void PromptMeasure::add_message(ondemand::value message) {
  text_tokens_ += kTokensPerMessage;
  if (!is(message, json_type::object)) return walk(message, 2, Text::structured);
  for (ondemand::field field : message.get_object()) {
    const std::string_view name = field.unescaped_key();
    ondemand::value value = field.value();
    if (name == "content" && is(value, json_type::array)) {
      for (ondemand::value part : value.get_array()) add_content_part(part);
    } else {
      if (name == "name") text_tokens_ += kTokensPerName;
      const bool is_flat = is(value, json_type::string) || is(value, json_type::null);
      walk(value, 3, is_flat ? Text::plain : Text::structured);
    }
  }
}

void PromptMeasure::add_content_part(ondemand::value part) {
  if (!is(part, json_type::object)) return walk(part, 4, Text::plain);
  for (ondemand::field field : part.get_object()) {
    const std::string_view name = field.unescaped_key();
    if (name == "image_url" || name == "file" || name == "input_audio") {
      const std::int64_t bytes_before = media_bytes_;
      walk(field.value(), 5, Text::media);
      const std::int64_t bytes = media_bytes_ - bytes_before;
      if (bytes == 0) continue;
      has_audio_ |= name == "input_audio";
      media_tokens_ += name == "input_audio" ? bytes / kAudioBytesPerToken : kTokensPerAttachment;
    } else {
      walk(field.value(), 5,
           name == "type" || name == "cache_control" ? Text::ignored : Text::plain);
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by kDepthMax.
void PromptMeasure::walk(ondemand::value value, int depth, Text kind) {
  if (depth > kDepthMax) throw simdjson::simdjson_error{simdjson::DEPTH_ERROR};
  const Text syntax = kind == Text::structured ? kind : Text::ignored;
  switch (value.type().value()) {
    case json_type::object:
      for (ondemand::field field : value.get_object()) {
        add_text(field.unescaped_key(), syntax);
        walk(field.value(), depth + 1, kind);
      }
      return;
    case json_type::array:
      for (ondemand::value item : value.get_array()) walk(item, depth + 1, kind);
      return;
    case json_type::string:
      return add_text(value.get_string(), kind);
    case json_type::number:
      add_text(value.raw_json_token(), syntax);
      value.get_double().value();
      return;
    case json_type::boolean:
      return add_text(value.get_bool().value() ? "true" : "false", syntax);
    case json_type::null:
      if (!value.is_null()) throw simdjson::simdjson_error{simdjson::N_ATOM_ERROR};
      return;
  }
}

void PromptMeasure::add_text(std::string_view text, Text kind) {
  if (kind == Text::media) {
    media_bytes_ += std::ssize(text);
  } else if (kind != Text::ignored && vocabulary_) {
    // Providers write tools out in their own way; a token for each delimiter errs high.
    text_tokens_ += count_tokens(*vocabulary_, text) + (kind == Text::structured ? 1 : 0);
  }
}

}  // namespace weir
