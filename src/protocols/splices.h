#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <forward_list>
#include <string>
#include <string_view>

#include "protocols/json_tree.h"

namespace weir {

// Changes to a JSON text, each named by a view of the bytes that it replaces. They must not
// overlap.
class Splices {
 public:
  using Pieces = absl::InlinedVector<std::string_view, 10>;

  // `new_text` must outlive the pieces; keep() sees to that.
  void replace(std::string_view old_text, std::string_view new_text);
  std::string_view keep(std::string text) { return kept_.emplace_front(std::move(text)); }
  // `member` is "name":value. An empty object takes only one.
  void add_member(std::string_view object, std::string_view member);
  // Adds the member, or replaces its value.
  void set_member(const Json& object, std::string_view name, std::string_view value);
  // At least one member must stay.
  void remove_members(const Json& object, absl::FunctionRef<bool(const Json&)> is_removed);

  [[nodiscard]] bool empty() const { return splices_.empty(); }
  // The text with the changes made. Insertions at one place keep their order.
  [[nodiscard]] Pieces apply_to(std::string_view text) const;

 private:
  struct Splice {
    std::string_view old_text;  // Empty inserts.
    std::string_view new_text;
  };

  absl::InlinedVector<Splice, 6> splices_;  // In the text's order.
  std::forward_list<std::string> kept_;
};

// "name":value.
std::string json_member(std::string_view name, std::string_view value);

}  // namespace weir
