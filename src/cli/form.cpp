#include "cli/form.h"

#include <fmt/core.h>

#include "cli/display.h"
#include "core/crypto.h"

namespace weir::cli {
namespace {

json::value value_of(const Option& option, const Arguments& given) {
  const std::vector<std::string> texts = given.list(option.name());
  if (option.kind == Option::Kind::flag) return true;
  if (option.kind == Option::Kind::list) return json::array(texts.begin(), texts.end());
  if (option.kind == Option::Kind::text) return json::string{texts.back()};
  json::value number = loose_value(texts.back());
  if (number.is_number()) return number;
  throw Failure{Exit::bad_usage, option.spelling + " must be a plain number, such as 20 or 0.5"};
}

}  // namespace

Form operator+(Form first, const Form& second) {
  first.inputs_.insert(first.inputs_.end(), second.inputs_.begin(), second.inputs_.end());
  return first;
}

std::vector<Option> Form::options(std::vector<Option> first) const {
  for (const Input& input : inputs_) first.push_back(input.option);
  return client_options(std::move(first));
}

json::object Form::read(const Arguments& given) const {
  json::object members;
  for (const auto& [member, option] : inputs_) {
    if (given.has(option.name())) members[member] = value_of(option, given);
  }
  return members;
}

Option required(std::string spelling, std::string help) {
  return {.spelling = std::move(spelling), .help = std::move(help), .required = true};
}

Option one_of(std::string spelling, std::string help, std::vector<std::string> choices) {
  return {.spelling = std::move(spelling), .help = std::move(help), .choices = std::move(choices)};
}

Input page_input() { return {"page", {"--page", "Which page, from 1", Option::Kind::integer}}; }

void note_more_pages(const json::value& page, const json::value& pages) {
  if (number_of(pages) <= 1) return;
  note(fmt::format("Page {} of {}. See another with --page.", shown(page), shown(pages)));
}

std::pair<std::string, std::string> split_setting(std::string_view option,
                                                  const std::string& text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string::npos || sign == 0) {
    throw Failure{Exit::bad_usage,
                  fmt::format("--{} needs NAME=VALUE, not '{}'. See --help", option, text)};
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

json::value loose_value(const std::string& text) {
  Result<json::value> parsed = parse_json(text);
  return parsed ? std::move(*parsed) : json::value(text);
}

std::string id_or_random(const Arguments& given, std::string_view prefix) {
  constexpr std::size_t kIdBytes = 6;
  if (given.has("id")) return given.text("id");
  return fmt::format("{}-{}", prefix, to_hex(random_bytes(kIdBytes)));
}

}  // namespace weir::cli
