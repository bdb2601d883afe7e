#include "protocols/json_tree.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.h"
#include "core/turns.h"
#include "http/message.h"
#include "protocols/json_escapes.h"
#include "protocols/json_reader.h"

namespace weir {
namespace {

using ondemand::json_type;
using simdjson::simdjson_error;

constexpr int kDepthMax = 128;
constexpr std::size_t kValuesMax = 2'000'000;
constexpr Json kAbsent;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
bool may_fold(char c) { return (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) >= 0x80; }

struct BadNumber {
  std::string member;
};

std::string describe(const simdjson_error& error) {
  switch (error.error()) {
    case simdjson::DEPTH_ERROR:
      return "The request body is nested more than 128 levels deep.";
    case simdjson::CAPACITY:
      return "The request body holds more than 2000000 JSON values.";
    default:
      return std::string{"The request body is not a valid JSON object: "} + error.what();
  }
}

// Fresh memory costs about half a millisecond a megabyte.
void grow_in_turns(std::string& buffer, std::size_t size) {
  constexpr std::size_t kBytesPerStep = std::size_t{256} * 1024;
  buffer.reserve(size);
  while (buffer.size() < size) {
    buffer.resize(std::min(size, buffer.size() + kBytesPerStep));
    give_way();
  }
}

}  // namespace

// Its members throw simdjson_error or BadNumber.
class JsonTreeBuilder {
 public:
  explicit JsonTreeBuilder(std::string_view text) : text_{text} {}

  JsonTree of_container() {
    tree_.values_.reserve(std::clamp<std::size_t>(text_.size() / 64, 30, 2048));
    JsonReader reader{text_};
    give_way();
    add(reader.container(), {}, 0);
    if (!reader.at_end()) throw simdjson_error{simdjson::TRAILING_CONTENT};
    return std::move(tree_);
  }

  JsonTree of_scalar() {
    Json& value = tree_.values_.emplace_back();
    value.raw_ = text_.data();
    value.raw_size_ = text_.size();
    return std::move(tree_);
  }

 private:
  struct Key {
    std::string_view text = "";
    bool may_fold = false;
  };

  // Gives the value's end.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by kDepthMax.
  const char* add(ondemand::value value, const Key& key, int depth) {
    if (depth > kDepthMax) throw simdjson_error{simdjson::DEPTH_ERROR};
    const std::size_t index = tree_.values_.size();
    if (index == kValuesMax) throw simdjson_error{simdjson::CAPACITY};
    tree_.values_.emplace_back();

    const std::string_view token = value.raw_json_token();
    const char* end = token.data() + 1;
    const json_type type = value.type();
    if (type == json_type::object) {
      for (ondemand::field field : value.get_object()) {
        const Key name = key_of(field);
        end = add(field.value(), name, depth + 1);
      }
      end = past_bracket(end);
    } else if (type == json_type::array) {
      for (ondemand::value item : value.get_array()) end = add(item, {}, depth + 1);
      end = past_bracket(end);
    } else {
      check_scalar(value, type, key);
      for (end = token.data() + token.size(); is_space(end[-1]);) --end;
    }

    Json& added = tree_.values_[index];
    added.raw_ = token.data();
    added.raw_size_ = end - token.data();
    added.key_ = key.text.data();
    added.key_size_ = key.text.size();
    added.key_may_fold_ = key.may_fold;
    added.subtree_size_ = tree_.values_.size() - index;
    return end;
  }

  static void check_scalar(ondemand::value& value, json_type type, const Key& key) {
    if (type == json_type::string) {
      value.get_raw_json_string().value();
    } else if (type == json_type::number) {
      if (value.get_double().error() != simdjson::SUCCESS) throw BadNumber{std::string{key.text}};
    } else if (type == json_type::boolean) {
      value.get_bool().value();
    } else if (!value.is_null()) {
      throw simdjson_error{simdjson::N_ATOM_ERROR};
    }
  }

  // simdjson would take a bracket in the padding for the one that a text lacks.
  const char* past_bracket(const char* at) const {
    const char* const end = text_.data() + text_.size();
    while (at < end && is_space(*at)) ++at;
    if (at >= end) throw simdjson_error{simdjson::INCOMPLETE_ARRAY_OR_OBJECT};
    return at + 1;
  }

  Key key_of(ondemand::field& field) {
    const char* const start = field.key().raw();
    const char* at = start;
    bool folds = false;
    for (; *at != '"' && *at != '\\'; ++at) folds |= may_fold(*at);
    if (*at == '"') return {{start, at}, folds};
    return {tree_.unescaped_keys_.emplace_front(field.unescaped_key().value()), true};
  }

  std::string_view text_;
  JsonTree tree_;
};

Result<JsonTree> JsonTree::of_body(std::string_view body) {
  try {
    const std::size_t start = body.find_first_not_of(" \t\r\n");
    if (start == std::string_view::npos) throw simdjson_error{simdjson::EMPTY};
    if (body[start] != '{') throw simdjson_error{simdjson::INCORRECT_TYPE};
    JsonTree tree = JsonTreeBuilder{body}.of_container();
    if (!escapes_are_valid(body)) throw simdjson_error{simdjson::STRING_ERROR};
    return tree;
  } catch (const BadNumber& bad) {
    const std::string name = json_quote(valid_utf8(bad.member.substr(0, kNameBytesMax)));
    return Error{Cause::invalid_request,
                 "The request body is not a valid JSON object: a number is malformed or too large" +
                     (bad.member.empty() ? "." : ", at " + name + ".")};
  } catch (const simdjson_error& error) {
    return Error{Cause::invalid_request, describe(error)};
  }
}

JsonTree JsonTree::of_checked(std::string_view value) {
  JsonTreeBuilder builder{value};
  const char first = value[value.find_first_not_of(" \t\r\n")];
  return first == '{' || first == '[' ? builder.of_container() : builder.of_scalar();
}

const Json& Json::absent() { return kAbsent; }

// Go's decoder, and so Ollama, matches names in any case, with Unicode's two stray letters.
bool Json::key_folds_to(std::string_view name) const {
  if (key_size_ < name.size() || key_size_ > 3 * name.size()) return false;
  return absl::StrReplaceAll(absl::AsciiStrToLower({key_, key_size_}),
                             {{"\u017F", "s"}, {"\u212A", "k"}}) == name;
}

std::string_view Json::text(std::string& buffer) const {
  if (!is_string()) return {};
  const std::string_view inside{raw_ + 1, raw_size_ - 2};
  if (inside.find('\\') == std::string_view::npos) return inside;

  thread_local ondemand::parser parser;
  if (parser.capacity() == 0 && parser.allocate(1) != simdjson::SUCCESS) throw std::bad_alloc{};
  grow_in_turns(buffer, inside.size() + simdjson::SIMDJSON_PADDING);
  auto* out = reinterpret_cast<std::uint8_t*>(buffer.data());
  return parser.unescape({reinterpret_cast<const std::uint8_t*>(inside.data())}, out);
}

std::string Json::text() const {
  std::string buffer;
  return std::string{text(buffer)};
}

std::optional<double> Json::number() const {
  double number = 0;
  if (!is_number() || std::from_chars(raw_, raw_ + raw_size_, number).ec != std::errc{}) {
    return std::nullopt;
  }
  return number;
}

std::optional<std::int64_t> Json::count(std::int64_t max) const {
  const double value = number().value_or(-1);
  if (value < 0 || value > static_cast<double>(max) || value != std::floor(value)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(value);
}

const Json& Json::back() const {
  const Json* last = &kAbsent;
  for (const Json& each : *this) last = &each;
  return *last;
}

const Json& Json::operator[](std::string_view name) const {
  for (const Json& member : *this) {
    if (member.answers_to(name)) return member;
  }
  return kAbsent;
}

const Json& StrictFinder::operator()(const Json& object, std::string_view name) {
  const Json* found = &kAbsent;
  if (!object.is_object()) return kAbsent;
  for (const Json& member : object) {
    if (!member.answers_to(name)) continue;
    if (found->exists() || member.key() != name) ambiguous_name_ = name;
    found = &member;
  }
  return *found;
}

}  // namespace weir
