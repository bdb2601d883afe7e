#include "protocols/chat_response.h"

#include <algorithm>

#include "http/message.h"
#include "protocols/chat_request.h"
#include "protocols/json_reader.h"

namespace weir {
namespace {

using ondemand::json_type;

// No model has a context near this, so a larger count is a fault and not a bill.
constexpr std::int64_t kTokensMax = 100'000'000;
// A stream's text is counted and dropped in pieces of about this size.
constexpr std::size_t kUncountedBytesMax = 8192;
constexpr int kOutputDepthMax = 4;

bool is_object(ondemand::value& value) { return value.type().value() == json_type::object; }

class UsageReader {
 public:
  std::optional<TokenUsage> read(ondemand::value value) {
    for (ondemand::field field : value.get_object()) {
      const std::string_view name = field.unescaped_key();
      if (name == "prompt_tokens") {
        usage_.input = count(field.value());
      } else if (name == "completion_tokens") {
        usage_.output = count(field.value());
      } else if (name == "total_tokens") {
        total_ = count(field.value());
      } else if (name == "prompt_cache_hit_tokens" || name == "cache_read_input_tokens") {
        usage_.cached = std::max(usage_.cached, count(field.value()));
      } else if (name == "cache_creation_input_tokens") {
        usage_.cache_write = std::max(usage_.cache_write, count(field.value()));
      } else if (name == "prompt_tokens_details" || name == "completion_tokens_details") {
        read_details(field.value(), name.front() == 'p');
      }
    }
    if (!makes_sense_ || usage_.input + usage_.output + total_ == 0) return std::nullopt;
    return consistent();
  }

 private:
  std::int64_t count(ondemand::value value) {
    if (value.is_null()) return 0;
    const std::optional<std::int64_t> tokens = read_count(value, kTokensMax);
    makes_sense_ &= tokens.has_value();
    return tokens.value_or(0);
  }

  void read_details(ondemand::value details, bool of_input) {
    if (!is_object(details)) return;
    for (ondemand::field field : details.get_object()) {
      const std::string_view name = field.unescaped_key();
      std::int64_t* part = nullptr;
      if (name == "audio_tokens") part = of_input ? &usage_.audio_input : &usage_.audio_output;
      if (name == "cached_tokens" && of_input) part = &usage_.cached;
      if (name == "cache_write_tokens" && of_input) part = &usage_.cache_write;
      if (name == "reasoning_tokens") part = &usage_.reasoning;
      if (part != nullptr) *part = std::max(*part, count(field.value()));
    }
  }

  TokenUsage consistent() {
    TokenUsage usage = usage_;
    // Gemini leaves thinking out of completion_tokens, but not out of the total.
    const std::int64_t hidden = std::max<std::int64_t>(0, total_ - usage.input - usage.output);
    usage.output += hidden;
    usage.reasoning = std::min(std::max(usage.reasoning, hidden), usage.output);
    usage.audio_output = std::min(usage.audio_output, usage.output - usage.reasoning);
    usage.cached = std::min(usage.cached, usage.input);
    usage.cache_write = std::min(usage.cache_write, usage.input - usage.cached);
    usage.audio_input = std::min(usage.audio_input, usage.input - usage.cached - usage.cache_write);
    return usage;
  }

  TokenUsage usage_;
  std::int64_t total_ = 0;
  bool makes_sense_ = true;
};

}  // namespace

class ChatResponse::Reader {
 public:
  explicit Reader(ChatResponse& response) : response_{response} {}

  Part read(std::string_view padded) {
    JsonReader reader{padded};
    for (ondemand::field field : reader.object()) {
      const ondemand::raw_json_string name = field.key();
      if (name == "choices") {
        read_choices(field.value());
      } else if (name == "id") {
        if (response_.id_.empty())
          response_.id_ = read_text(field.value()).substr(0, kLabelBytesMax);
      } else if (name == "service_tier") {
        if (const auto tier = read_text(field.value()); !tier.empty())
          response_.service_tier_ = tier;
      } else if (name == "x_groq") {
        if (!is_object(field.value())) continue;
        for (ondemand::field inner : field.value().get_object()) read_result(inner);
      } else {
        read_result(field);
      }
    }
    if (usage_) {
      response_.usage_ = usage_;
      response_.output_since_usage_ = false;
    }
    if (has_error_) return Part::error;
    return has_usage_ && !has_choices_ ? Part::only_usage : Part::content;
  }

 private:
  void read_result(ondemand::field& field) {
    const ondemand::raw_json_string name = field.key();
    if (name == "error") {
      has_error_ |= !field.value().is_null();
    } else if (name == "usage" && is_object(field.value())) {
      has_usage_ = true;
      if (const auto usage = UsageReader{}.read(field.value())) usage_ = usage;
    }
  }

  void read_choices(ondemand::value choices) {
    if (choices.type() != json_type::array) return;
    for (ondemand::value choice : choices.get_array()) {
      has_choices_ = true;
      if (!is_object(choice)) continue;
      for (ondemand::field field : choice.get_object()) {
        const ondemand::raw_json_string name = field.key();
        if (name == "delta" || name == "message") {
          read_output(field.value(), 0);
        } else if (name == "finish_reason") {
          const std::string_view reason = read_text(field.value());
          response_.has_finish_reason_ |= !reason.empty();
          has_error_ |= reason == "error";
        }
      }
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by kOutputDepthMax.
  void read_output(ondemand::value value, int depth) {
    if (depth > kOutputDepthMax) return;
    if (value.type() == json_type::array) {
      for (ondemand::value item : value.get_array()) read_output(item, depth + 1);
      return;
    }
    if (!is_object(value)) return;
    for (ondemand::field field : value.get_object()) {
      const ondemand::raw_json_string name = field.key();
      if (name == "tool_calls" || name == "function" || name == "function_call" ||
          name == "audio") {
        read_output(field.value(), depth + 1);
      } else if (name == "reasoning" || name == "reasoning_content") {
        // vLLM sends the same text under both names.
        if (!std::exchange(has_reasoning_, field.value().type() == json_type::string)) {
          add_output(field.value());
        }
      } else if (name == "content" || name == "arguments" || name == "name" || name == "refusal" ||
                 name == "transcript") {
        add_output(field.value());
      }
    }
  }

  void add_output(ondemand::value value) {
    std::string_view text;
    // A chunk can end inside a surrogate pair, which is no reason to fail the call.
    if (value.get_string().get(text) != simdjson::SUCCESS || text.empty()) return;
    response_.uncounted_output_ += text;
    response_.output_since_usage_ = true;
  }

  ChatResponse& response_;
  std::optional<TokenUsage> usage_;
  bool has_usage_ = false;
  bool has_choices_ = false;
  bool has_error_ = false;
  bool has_reasoning_ = false;
};

ChatResponse::Part ChatResponse::read(std::string_view padded) {
  try {
    return Reader{*this}.read(padded);
  } catch (const simdjson::simdjson_error&) {
    return Part::not_json;
  }
}

ChatResponse::Part ChatResponse::read_chunk(std::string_view data) {
  thread_local std::string padded;
  padded.assign(data).append(http::kBodyPadding, ' ');
  const Part part = read({padded.data(), data.size()});
  if (uncounted_output_.size() > kUncountedBytesMax) {
    // A token never spans the start of a word, so cutting there keeps the count exact.
    std::size_t cut = uncounted_output_.rfind(' ');
    if (cut == std::string::npos || cut < kUncountedBytesMax / 2) cut = uncounted_output_.size();
    counted_output_ +=
        count_tokens(vocabulary_, std::string_view{uncounted_output_}.substr(0, cut));
    uncounted_output_.erase(0, cut);
  }
  return part;
}

std::int64_t ChatResponse::count_output() const {
  return counted_output_ + count_tokens(vocabulary_, uncounted_output_);
}

}  // namespace weir
