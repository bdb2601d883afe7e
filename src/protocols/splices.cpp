#include "protocols/splices.h"

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace weir {

void Splices::replace(std::string_view old_text, std::string_view new_text) {
  const auto place_of = [](std::string_view text) { return std::pair{text.data(), text.size()}; };
  const auto* next =
      std::ranges::upper_bound(splices_, place_of(old_text), {},
                               [&](const Splice& each) { return place_of(each.old_text); });
  splices_.insert(next, {old_text, new_text});
}

void Splices::add_member(std::string_view object, std::string_view member) {
  const std::size_t closer = object.rfind('}');
  const std::string_view place = object.substr(closer, 0);
  if (object[object.find_last_not_of(" \t\r\n", closer - 1)] != '{') replace(place, ",");
  replace(place, member);
}

void Splices::set_member(const Json& object, std::string_view name, std::string_view value) {
  if (const Json& member = object[name]; member.exists()) {
    replace(member.raw(), keep(std::string{value}));
  } else {
    add_member(object.raw(), keep(json_member(name, value)));
  }
}

void Splices::remove_members(const Json& object, absl::FunctionRef<bool(const Json&)> is_removed) {
  const char* start = object.raw().data() + 1;  // Of the member, with the comma before it.
  bool any_kept = false;
  for (const Json& member : object) {
    const std::string_view whole{start, member.raw().data() + member.raw().size()};
    if (is_removed(member)) {
      replace(whole, {});
    } else if (!std::exchange(any_kept, true) && &member != &object.front()) {
      replace(whole.substr(whole.find(','), 1), {});
    }
    start = whole.data() + whole.size();
  }
}

Splices::Pieces Splices::apply_to(std::string_view text) const {
  Pieces pieces;
  const char* done = text.data();
  for (const auto& [old_text, new_text] : splices_) {
    if (done != old_text.data()) pieces.emplace_back(done, old_text.data());
    if (!new_text.empty()) pieces.push_back(new_text);
    done = old_text.data() + old_text.size();
  }
  pieces.emplace_back(done, text.data() + text.size());
  return pieces;
}

std::string json_member(std::string_view name, std::string_view value) {
  return json_quote(name).append(":").append(value);
}

}  // namespace weir
