#include "config/setting.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "limits/limit_json.h"

namespace weir::config {
namespace {

using Kind = Node::Kind;

// Follows a path such as ".limits[2].per" as far as the file has it.
int line_of(const Node& node, std::string_view path) {
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    const std::string step = node.kind == Kind::list ? fmt::format("[{}]", i) : "." + child.key;
    if (!path.starts_with(step)) continue;
    const std::string_view rest = path.substr(step.size());
    if (rest.empty() || rest.front() == '.' || rest.front() == '[') return line_of(child, rest);
  }
  return node.line;
}

bool holds_names(std::string_view key) {
  return key == "models" || key == "plan" || key == "after_expiry" || key == "team_id" ||
         key == "metadata";
}

boost::json::value scalar_json(const Node& node) {
  if (const auto number = node.number()) {
    const bool is_whole = *number == std::floor(*number) && std::abs(*number) <= kAmountMax;
    return is_whole ? boost::json::value(static_cast<std::int64_t>(*number)) : *number;
  }
  if (node.text == "true" || node.text == "True" || node.text == "TRUE") return true;
  if (node.text == "false" || node.text == "False" || node.text == "FALSE") return false;
  return boost::json::string{node.text};
}

}  // namespace

Setting Setting::below(const Node* child, std::string path) const {
  static const Node absent;
  Setting setting{child == nullptr ? absent : *child, *report_};
  setting.path_ = std::move(path);
  if (child == nullptr) setting.line_ = line_;
  return setting;
}

Setting Setting::member(std::string_view name) const {
  return below(node_->find(name), fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", name));
}

Setting Setting::member(const Node& child) const {
  return below(&child, path_.empty() ? child.key : path_ + "." + child.key);
}

void Setting::error(std::string_view problem) const {
  report_->error(line_, fmt::format("{} {}", path_.empty() ? "the file" : path_, problem));
}

void Setting::warning(std::string_view problem) const {
  report_->warning(line_, fmt::format("{} {}", path_, problem));
}

void Setting::errors(std::span<const Error> problems) const {
  for (const Error& problem : problems) {
    if (report_->is_full_of_errors()) return;
    report_->error(line_of(*node_, std::string_view{problem.param}.substr(path_.size())),
                   problem.message);
  }
}

std::string Setting::unset_problem() const {
  if (node_->kind != Kind::unset) return "";
  // Anything else may be a secret that was pasted where its variable's name belongs.
  const bool is_name =
      node_->text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  return is_name ? fmt::format("needs the environment variable {}, which is not set", node_->text)
                 : "needs an environment variable that is not set";
}

bool Setting::is_set() const {
  if (node_->kind == Kind::unset) error(unset_problem());
  return node_->kind != Kind::unset;
}

bool Setting::is(Kind kind, std::string_view problem) const {
  if (*this && is_set() && node_->kind != kind) error(problem);
  return node_->kind == kind;
}

bool Setting::is_mapping() const { return is(Kind::map, "must be a mapping of `name: value`"); }

std::optional<std::string> Setting::text() const {
  return is(Kind::scalar, "must be text") ? std::optional{node_->text} : std::nullopt;
}

std::optional<std::string> Setting::required_text() const {
  if (!node_->text.empty() || !node_->children.empty()) return text();
  error("is required");
  return std::nullopt;
}

std::optional<bool> Setting::flag() const {
  if (*this && is_set() && !node_->flag()) error("must be true or false");
  return node_->flag();
}

std::optional<double> Setting::number(double min, double max) const {
  const auto value = node_->number();
  if (value && *value >= min && *value <= max) return value;
  if (*this && is_set()) error(fmt::format("must be a number from {} to {}", min, max));
  return std::nullopt;
}

std::optional<std::int64_t> Setting::whole(std::int64_t min, std::int64_t max) const {
  if (!*this || !is_set()) return std::nullopt;
  const boost::json::value value = scalar_json(*node_);
  const std::int64_t* count = value.if_int64();
  if (count != nullptr && *count >= min && *count <= max) return *count;
  error(fmt::format("must be a whole number from {} to {}", min, max));
  return std::nullopt;
}

std::optional<Micros> Setting::wait() const {
  if (!*this || !is_set()) return std::nullopt;
  absl::Duration length;
  const auto seconds = node_->number();
  if (seconds) length = absl::Seconds(*seconds);
  if ((seconds || absl::ParseDuration(node_->text, &length)) && length >= absl::ZeroDuration() &&
      length <= absl::Hours(365 * 24)) {
    return absl::ToChronoMicroseconds(length);
  }
  error("must be seconds, or a number with ms, s, m or h, up to a year");
  return std::nullopt;
}

std::optional<Micros> Setting::timeout() const {
  const auto length = wait();
  if (length == Micros{0}) error("must be longer than zero");
  return length;
}

std::vector<Setting> Setting::items() const {
  std::vector<Setting> items;
  if (!is(Kind::list, "must be a list")) return items;
  for (const Node& child : node_->children) {
    items.push_back(below(&child, fmt::format("{}[{}]", path_, items.size())));
  }
  return items;
}

std::vector<Setting> Setting::members() const {
  std::vector<Setting> members;
  if (!is_mapping()) return members;
  for (const Node& child : node_->children) members.push_back(member(child));
  return members;
}

boost::json::value Setting::json() const { return json(KeptText::none); }

boost::json::value Setting::json_as_written() const { return json(KeptText::quoted); }

boost::json::value Setting::json(KeptText kept) const {
  if (!*this || !is_set()) return nullptr;
  if (holds_names(node_->key)) kept = KeptText::quoted_and_variables;
  if (node_->kind == Kind::list) {
    boost::json::array array;
    for (const Setting& item : items()) array.push_back(item.json(kept));
    return array;
  }
  if (node_->kind == Kind::map) {
    boost::json::object object;
    for (const Setting& each : members()) object[each.node_->key] = each.json(kept);
    return object;
  }
  const bool is_text = node_->from_variable ? kept == KeptText::quoted_and_variables
                                            : node_->quoted && kept != KeptText::none;
  if (is_text) return boost::json::string{node_->text};
  return scalar_json(*node_);
}

Setting Section::operator[](std::string_view name) {
  known_.push_back(name);
  return setting_.member(name);
}

std::vector<Setting> Section::unknown() const {
  std::vector<Setting> unknown = members_;
  std::erase_if(unknown, [this](const Setting& member) {
    return std::ranges::find(known_, member.node().key) != known_.end();
  });
  return unknown;
}

void Section::refuse_unknown() const {
  for (const Setting& member : unknown()) {
    member.error("is not a known setting" + suggest_name(member.node().key, known_));
  }
}

}  // namespace weir::config
