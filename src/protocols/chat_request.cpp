#include "protocols/chat_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "protocols/prompt_measure.h"

namespace weir {
namespace {

using ondemand::json_type;

constexpr std::int64_t kCapMax = 1'000'000'000;
constexpr std::int64_t kChoicesMax = 1024;

enum class Field : std::uint8_t {
  model,
  messages,
  stream,
  stream_options,
  choices,
  cap,
  tier,
  customer
};

struct MeteredField {
  std::string_view name;
  Field field;
};

// What a call costs, or who pays, depends on these.
constexpr std::array<MeteredField, 12> kMeteredFields{{
    {"model", Field::model},
    {"messages", Field::messages},
    {"stream", Field::stream},
    {"stream_options", Field::stream_options},
    {"max_tokens", Field::cap},
    {"max_completion_tokens", Field::cap},
    {"n_predict", Field::cap},
    {"n", Field::choices},
    {"best_of", Field::choices},
    {"service_tier", Field::tier},
    {"user", Field::customer},
    {"safety_identifier", Field::customer},
}};

// Go's decoder, and so Ollama, matches names in any case, with Unicode's two stray letters.
std::string fold_case(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower({name.data(), name.size()}),
                             {{"\u017F", "s"}, {"\u212A", "k"}});
}

bool is_folded(std::string_view name) {
  return std::ranges::all_of(name, [](char c) { return c == '_' || (c >= 'a' && c <= 'z'); });
}

std::string_view token_of(ondemand::value& value) {
  const std::string_view token = value.raw_json_token();
  return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
}

Error ambiguous(std::string_view name) {
  return invalid(name, "is given twice or in another case, which servers read differently.");
}

class RequestReader {
 public:
  explicit RequestReader(std::string_view body) : request_{.body = body} {}

  Result<ChatRequest> read() {
    JsonReader reader{request_.body};
    for (ondemand::field member : reader.object()) {
      const char* name_start = member.key().raw() - 1;
      const std::string_view name = member.unescaped_key();
      if (const Result<> read = read_member(name, name_start, member.value()); !read) {
        return read.error();
      }
    }
    if (!reader.at_end()) throw simdjson::simdjson_error{simdjson::TRAILING_CONTENT};
    if (request_.model.empty()) return invalid("model", "is required.");
    if (!has_messages_) return invalid("messages", "is required, as an array.");
    request_.has_audio = measure_.has_audio();
    request_.input_bound = std::ssize(request_.body) + measure_.media_adjustment();
    return std::move(request_);
  }

 private:
  Result<> read_member(std::string_view name, const char* name_start, ondemand::value value) {
    const std::string folded = is_folded(name) ? std::string{} : fold_case(name);
    const auto* metered =
        std::ranges::find(kMeteredFields, folded.empty() ? name : folded, &MeteredField::name);
    if (metered == kMeteredFields.end()) {
      read_other(name, value);
      return {};
    }
    const auto index = static_cast<std::size_t>(metered - kMeteredFields.begin());
    if (metered->name != name || seen_[index]) return ambiguous(metered->name);
    seen_[index] = true;
    return read_metered(*metered, name_start, value);
  }

  Result<> read_metered(const MeteredField& metered, const char* name_start,
                        ondemand::value value) {
    const std::string_view name = metered.name;
    const json_type type = value.type();
    if (metered.field == Field::cap) return read_cap(name, name_start, value);
    if (metered.field == Field::stream_options) return read_stream_options(value);
    if (type == json_type::null || metered.field == Field::messages) {
      has_messages_ |= type == json_type::array;
      measure_.add_member(name, value);
      return {};
    }
    switch (metered.field) {
      case Field::stream:
        if (type != json_type::boolean) return invalid(name, "must be true or false.");
        request_.stream = value.get_bool();
        return {};
      case Field::choices: {
        const std::int64_t choices = read_count(value, kChoicesMax).value_or(0);
        if (choices == 0) return invalid(name, "must be a whole number from 1 to 1024.");
        request_.choices = std::max(request_.choices, choices);
        return {};
      }
      case Field::model:
        request_.model_value = token_of(value);
        return read_name(name, value, request_.model);
      case Field::tier:
        return read_name(name, value, request_.service_tier);
      default:
        return read_customer(name, value, name == "user" ? 4 : 1);
    }
  }

  static Result<> read_name(std::string_view field, ondemand::value value, std::string& name) {
    if (value.type() != json_type::string) return invalid(field, "must be a string.");
    name = value.get_string().value();
    if (name.size() > kLabelBytesMax) return invalid(field, "is longer than 256 bytes.");
    return {};
  }

  Result<> read_customer(std::string_view field, ondemand::value value, int precedence) {
    std::string customer;
    const Result<> read = read_name(field, value, customer);
    if (read) offer_customer(customer, precedence);
    return read;
  }

  // LiteLLM's order: user, litellm_metadata.user, metadata.user_id, safety_identifier.
  void offer_customer(std::string_view customer, int precedence) {
    if (customer.empty() || customer.size() > kLabelBytesMax ||
        precedence <= customer_precedence_) {
      return;
    }
    request_.customer = customer;
    customer_precedence_ = precedence;
  }

  void read_other(std::string_view name, ondemand::value value) {
    const bool is_litellm = name == "litellm_metadata";
    if ((!is_litellm && name != "metadata") || value.type() != json_type::object) {
      return measure_.add_member(name, value);
    }
    for (ondemand::field member : value.get_object()) {
      const bool names_customer =
          member.unescaped_key().value() == (is_litellm ? "user" : "user_id");
      if (names_customer && member.value().type() == json_type::string) {
        offer_customer(member.value().get_string(), is_litellm ? 3 : 2);
      } else {
        measure_.check(member.value(), 2);
      }
    }
  }

  Result<> read_cap(std::string_view name, const char* name_start, ondemand::value value) {
    ChatRequest::Cap cap{.field = name, .value = token_of(value)};
    cap.name = {name_start, cap.value.data()};
    cap.name = cap.name.substr(0, cap.name.rfind('"') + 1);
    if (!value.is_null()) {
      cap.tokens = read_count(value, kCapMax).value_or(0);
      if (cap.tokens == 0) return invalid(name, "must be a whole number from 1 to 1000000000.");
    }
    request_.caps.push_back(cap);
    return {};
  }

  Result<> read_stream_options(ondemand::value value) {
    request_.stream_options = token_of(value);
    if (value.is_null()) return {};
    if (value.type() != json_type::object) return invalid("stream_options", "must be an object.");
    for (ondemand::field member : value.get_object()) {
      const std::string_view name = member.unescaped_key();
      ondemand::value option = member.value();
      if (fold_case(name) != "include_usage") {
        measure_.check(option, 2);
        continue;
      }
      constexpr std::string_view kPath = "stream_options.include_usage";
      if (name != "include_usage" || !request_.include_usage.empty()) return ambiguous(kPath);
      request_.include_usage = token_of(option);
      if (!option.is_null() && option.get_bool().get(request_.wants_usage) != simdjson::SUCCESS) {
        return invalid(kPath, "must be true or false.");
      }
    }
    return {};
  }

  ChatRequest request_;
  PromptMeasure measure_{std::nullopt};
  std::bitset<kMeteredFields.size()> seen_;
  bool has_messages_ = false;
  int customer_precedence_ = 0;
};

}  // namespace

std::optional<std::int64_t> ChatRequest::cap() const {
  std::int64_t largest = 0;
  bool is_obeyed = false;
  for (const Cap& each : caps) {
    largest = std::max(largest, each.tokens);
    is_obeyed |= each.tokens > 0 && each.field != "n_predict";
  }
  if (!is_obeyed) return std::nullopt;
  return largest;
}

Result<ChatRequest> read_chat_request(std::string_view body) {
  try {
    return RequestReader{body}.read();
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::DEPTH_ERROR) {
      return Error{Cause::invalid_request, "The request body is nested more than 128 levels deep."};
    }
    return Error{Cause::invalid_request,
                 std::string{"The request body is not a valid JSON object: "} + error.what()};
  }
}

std::int64_t count_chat_input(std::string_view body, Vocabulary vocabulary) {
  PromptMeasure measure{vocabulary};
  JsonReader reader{body};
  for (ondemand::field member : reader.object()) {
    const std::string_view name = member.unescaped_key();
    measure.add_member(name, member.value());
  }
  return measure.tokens();
}

}  // namespace weir
