#include "core/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/text.h"

namespace weir {
namespace {

// Builds a value from the parser's events.
class Builder {
 public:
  using Failure = json::error_code;
  using Text = json::string_view;
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  static bool on_document_begin(Failure& /*failure*/) { return true; }
  static bool on_document_end(Failure& /*failure*/) { return true; }
  static bool on_comment_part(Text /*text*/, Failure& /*failure*/) { return true; }
  static bool on_comment(Text /*text*/, Failure& /*failure*/) { return true; }

  bool on_object_begin(Failure& /*failure*/) { return open(json::object{}); }
  bool on_array_begin(Failure& /*failure*/) { return open(json::array()); }
  bool on_object_end(std::size_t /*size*/, Failure& /*failure*/) { return close(); }
  bool on_array_end(std::size_t /*size*/, Failure& /*failure*/) { return close(); }
  bool on_key_part(Text part, std::size_t /*size*/, Failure& /*failure*/) { return gather(part); }
  bool on_string_part(Text part, std::size_t /*size*/, Failure& /*failure*/) {
    return gather(part);
  }
  bool on_number_part(Text part, Failure& /*failure*/) { return gather(part); }
  bool on_int64(std::int64_t number, Text /*text*/, Failure& /*failure*/) { return add(number); }
  bool on_uint64(std::uint64_t number, Text /*text*/, Failure& /*failure*/) { return add(number); }
  bool on_bool(bool flag, Failure& /*failure*/) { return add(flag); }
  bool on_null(Failure& /*failure*/) { return add(nullptr); }

  bool on_string(Text last, std::size_t /*size*/, Failure& /*failure*/) {
    return gather(last) && add(json::value(text_));
  }

  bool on_key(Text last, std::size_t /*size*/, Failure& failure) {
    gather(last);
    const auto [member, is_new] = open_.back()->get_object().emplace(text_, nullptr);
    text_.clear();
    member_ = member;
    return is_new || refuse(member->key(), "is given twice", failure);
  }

  bool on_double(double /*rough*/, Text last, Failure& failure) {
    gather(last);
    double number = 0;
    if (std::from_chars(text_.data(), text_.data() + text_.size(), number).ec == std::errc{}) {
      return add(number);
    }
    const bool is_member = !open_.empty() && open_.back()->is_object();
    return refuse(is_member ? member_->key() : "a number", "is out of range", failure);
  }

  json::value root;
  std::optional<Error> refusal;

 private:
  json::value& next_place() {
    if (open_.empty()) return root;
    json::array* array = open_.back()->if_array();
    return array != nullptr ? array->emplace_back(nullptr) : member_->value();
  }
  bool add(json::value value) {
    next_place() = std::move(value);
    text_.clear();
    return true;
  }
  bool open(json::value container) {
    open_.push_back(&(next_place() = std::move(container)));
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }
  bool gather(Text part) {
    text_.append(part.data(), part.size());
    return true;
  }
  bool refuse(std::string_view field, std::string_view problem, Failure& failure) {
    refusal = invalid(field, problem);
    failure = json::error::syntax;
    return false;
  }

  std::vector<json::value*> open_;
  json::key_value_pair* member_ = nullptr;  // The one whose key came last.
  std::string text_;
};

void append_text(std::string_view text, std::string& out) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text) += '"';
  } else {
    out += json_quote(valid_utf8(text));
  }
}

void append_json(const json::value& value, std::string& out) {
  const auto close = [&](bool empty, char bracket) {
    if (!empty) out.pop_back();
    out += bracket;
  };
  if (const json::object* object = value.if_object()) {
    out += '{';
    for (const auto& member : *object) {
      append_text(member.key(), out);
      out += ':';
      append_json(member.value(), out);
      out += ',';
    }
    close(object->empty(), '}');
  } else if (const json::array* array = value.if_array()) {
    out += '[';
    for (const json::value& item : *array) {
      append_json(item, out);
      out += ',';
    }
    close(array->empty(), ']');
  } else if (value.is_string()) {
    append_text(value.get_string(), out);
  } else if (value.is_double()) {
    fmt::format_to(std::back_inserter(out), "{}", value.get_double());
  } else {
    out += json::serialize(value);
  }
}

}  // namespace

Result<json::value> parse_json(std::string_view text, std::size_t depth_max) {
  json::parse_options options;
  options.max_depth = depth_max;
  json::basic_parser<Builder> parser{options};
  json::error_code failure;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), failure);
  Builder& builder = parser.handler();
  if (builder.refusal) return *builder.refusal;
  if (!failure && read < text.size()) failure = json::error::extra_data;
  if (!failure) return std::move(builder.root);
  return Error{
      Cause::invalid_request,
      failure == json::error::too_deep
          ? fmt::format("The JSON is nested more than {} deep", depth_max)
          : fmt::format("The JSON is not valid near byte {}: {}", read, failure.message())};
}

json::object stored_object(std::string_view text) {
  if (text.empty()) return {};
  return std::move(parse_json(text, 2 * kJsonDepthMax).value().as_object());
}

std::string json_text(const json::value& value) {
  std::string text;
  append_json(value, text);
  return text;
}

json::value text_or_null(std::string_view text) {
  return text.empty() ? json::value() : json::value(text);
}

json::value time_or_null(Time time) {
  return time == kNever ? json::value() : json::value(format_time(time));
}

std::string_view text_in(const json::object& object, std::string_view name) {
  const json::value* value = object.if_contains(name);
  return value != nullptr && value->is_string() ? std::string_view{value->get_string()} : "";
}

bool flag_in(const json::object& object, std::string_view name) {
  const json::value* value = object.if_contains(name);
  return value != nullptr && value->is_bool() && value->get_bool();
}

bool is_blank(const json::value& value) {
  if (value.is_object()) return value.get_object().empty();
  if (value.is_array()) return value.get_array().empty();
  if (value.is_string()) return value.get_string().empty();
  return value.is_null();
}

void copy_members(const json::object& from, std::initializer_list<std::string_view> names,
                  json::object& to) {
  for (const std::string_view name : names) {
    if (const json::value* value = from.if_contains(name)) to[name] = *value;
  }
}

}  // namespace weir
