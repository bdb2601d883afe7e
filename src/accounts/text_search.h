#pragma once

#include <array>

#include "accounts/record.h"

namespace weir {

// What people know an owner by, besides its name. The first that it has is the best.
inline constexpr std::array<std::string_view, 5> kAliasFields{"key_alias", "user_alias",
                                                              "team_alias", "alias", "user_email"};

struct TextSearch {
  Kind kind = Kind::key;
  std::string_view text;  // Empty: everything.
  OwnerId before = kAmountMax;
  std::int64_t limit = 0;
};

struct TextMatches {
  std::vector<Record> records;
  bool has_more = false;
};

// Live records, newest first, with the text in a name or an alias, in any ASCII case. A key is also
// found by its user, its team, its secret or the start of its hash.
TextMatches search_by_text(Database& db, const TextSearch& search);

}  // namespace weir
