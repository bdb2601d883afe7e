#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"

namespace weir {

// One value of a JsonTree, which is followed in memory by all that it holds. Use it by reference.
class Json {
 public:
  class Iterator {
   public:
    explicit Iterator(const Json* at) : at_{at} {}
    const Json& operator*() const { return *at_; }
    void operator++() { at_ += at_->subtree_size_; }
    bool operator==(const Iterator&) const = default;

   private:
    const Json* at_;
  };

  // What a look-up gives when there is no such member.
  static const Json& absent();

  [[nodiscard]] std::string_view raw() const { return {raw_, raw_size_}; }  // As written.
  [[nodiscard]] std::string_view key() const { return {key_, key_size_}; }  // Unescaped.
  // Whether some server would take its key for this name, which is in lower case.
  [[nodiscard]] bool answers_to(std::string_view name) const {
    return key_may_fold_ ? key_folds_to(name) : key() == name;
  }

  [[nodiscard]] bool exists() const { return raw_size_ > 0; }
  [[nodiscard]] bool is_set() const { return *raw_ != 'n'; }  // Neither absent nor null.
  [[nodiscard]] bool is_object() const { return *raw_ == '{'; }
  [[nodiscard]] bool is_array() const { return *raw_ == '['; }
  [[nodiscard]] bool is_string() const { return *raw_ == '"'; }
  [[nodiscard]] bool is_true() const { return *raw_ == 't'; }
  [[nodiscard]] bool is_bool() const { return is_true() || *raw_ == 'f'; }
  [[nodiscard]] bool is_number() const { return *raw_ == '-' || (*raw_ >= '0' && *raw_ <= '9'); }

  // Of a string, and empty for anything else. `buffer` is used only if there are escapes.
  [[nodiscard]] std::string_view text(std::string& buffer) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::optional<double> number() const;
  // A whole number from 0 to `max`, also when written as 100.0 or 1e2.
  [[nodiscard]] std::optional<std::int64_t> count(std::int64_t max) const;

  // Its members or elements.
  [[nodiscard]] Iterator begin() const { return Iterator{this + 1}; }
  [[nodiscard]] Iterator end() const { return Iterator{this + subtree_size_}; }
  [[nodiscard]] bool empty() const { return subtree_size_ == 1; }
  [[nodiscard]] const Json& front() const { return empty() ? absent() : *begin(); }
  [[nodiscard]] const Json& back() const;
  // The first member that answers to the name.
  const Json& operator[](std::string_view name) const;
  // Itself and all that it holds at any depth, in the order written.
  [[nodiscard]] std::span<const Json> subtree() const { return {this, subtree_size_}; }

 private:
  friend class JsonTreeBuilder;

  [[nodiscard]] bool key_folds_to(std::string_view name) const;

  const char* raw_ = "null";
  const char* key_ = "";
  std::uint32_t raw_size_ = 0;
  std::uint32_t key_size_ = 0;
  std::uint32_t subtree_size_ = 1;
  bool key_may_fold_ = false;
};

// Where each value of a JSON text lies. All of the text is checked, but no string is copied.
// http::kBodyPadding readable bytes must follow the text, which must outlive the tree.
class JsonTree {
 public:
  static Result<JsonTree> of_body(std::string_view body);
  // Of a body that of_body() accepted, or of any value in one.
  static JsonTree of_checked(std::string_view value);

  JsonTree(JsonTree&&) = default;
  JsonTree& operator=(JsonTree&&) = default;

  [[nodiscard]] const Json& root() const { return values_.front(); }

 private:
  friend class JsonTreeBuilder;
  JsonTree() = default;

  std::vector<Json> values_;
  std::forward_list<std::string> unescaped_keys_;
};

// Looks up members, and notes a name that is given twice or in another case. Servers differ in
// which of those they read, so weir could meter one and the provider act on the other.
class StrictFinder {
 public:
  const Json& operator()(const Json& object, std::string_view name);
  [[nodiscard]] std::string_view ambiguous_name() const { return ambiguous_name_; }

 private:
  std::string_view ambiguous_name_;
};

}  // namespace weir
