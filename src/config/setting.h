#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "config/report.h"
#include "core/result.h"

namespace weir::config {

// One place in the file, whether or not anything is written there. Each getter is empty if the
// setting is absent or wrong, and reports it in the second case.
class Setting {
 public:
  Setting(const Node& root, Report& report) : node_{&root}, line_{root.line}, report_{&report} {}

  explicit operator bool() const { return node_->kind != Node::Kind::null; }
  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Setting member(std::string_view name) const;
  [[nodiscard]] Setting member(const Node& child) const;
  // This, or `other` if this is absent.
  [[nodiscard]] Setting or_else(const Setting& other) const { return *this ? *this : other; }

  // `problem` reads on from the path.
  void error(std::string_view problem) const;
  void warning(std::string_view problem) const;
  // Reports problems whose `param` is this path or one below it, each at its own line.
  void errors(std::span<const Error> problems) const;
  // "needs the environment variable X, which is not set", or empty.
  [[nodiscard]] std::string unset_problem() const;

  [[nodiscard]] std::optional<std::string> text() const;
  [[nodiscard]] std::optional<std::string> required_text() const;
  [[nodiscard]] std::optional<bool> flag() const;
  [[nodiscard]] std::optional<double> number(double min, double max) const;
  [[nodiscard]] std::optional<std::int64_t> whole(std::int64_t min, std::int64_t max) const;
  // Seconds, or a number with ms, s, m or h. A wait may be zero; a timeout may not.
  [[nodiscard]] std::optional<Micros> wait() const;
  [[nodiscard]] std::optional<Micros> timeout() const;
  [[nodiscard]] std::vector<Setting> items() const;
  [[nodiscard]] std::vector<Setting> members() const;
  [[nodiscard]] bool is_mapping() const;

  // The value as the API would receive it, so that one reader serves both.
  [[nodiscard]] boost::json::value json() const;
  // The same, but what the file has in quotes stays text, whatever it looks like.
  [[nodiscard]] boost::json::value json_as_written() const;
  template <typename Reader>
  [[nodiscard]] auto read(Reader reader) const {
    using Value = typename decltype(reader(json(), path_))::value_type;
    if (!*this || !is_set()) return std::optional<Value>{};
    auto result = reader(json(), path_);
    if (result) return std::optional<Value>{std::move(*result)};
    errors(std::vector{result.error()});
    return std::optional<Value>{};
  }

 private:
  // Which scalars stay text though they look like a number or a flag.
  enum class KeptText : std::uint8_t { none, quoted, quoted_and_variables };

  [[nodiscard]] Setting below(const Node* child, std::string path) const;
  [[nodiscard]] bool is_set() const;
  [[nodiscard]] bool is(Node::Kind kind, std::string_view problem) const;
  [[nodiscard]] boost::json::value json(KeptText kept) const;

  const Node* node_;
  std::string path_;
  int line_;  // Of the nearest thing that is written.
  Report* report_;
};

// A mapping that remembers which of its keys were asked for, so that the rest can be judged.
class Section {
 public:
  explicit Section(Setting setting) : setting_{std::move(setting)}, members_{setting_.members()} {}

  // `name` must outlive the section.
  Setting operator[](std::string_view name);
  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] std::span<const std::string_view> known() const { return known_; }
  [[nodiscard]] std::vector<Setting> unknown() const;
  void refuse_unknown() const;

 private:
  Setting setting_;
  std::vector<Setting> members_;
  std::vector<std::string_view> known_;
};

template <typename Target, typename Value>
void set_if_given(Target& target, std::optional<Value> value) {
  if (value) target = static_cast<Target>(std::move(*value));
}

}  // namespace weir::config
