#pragma once

#include "accounts/record.h"

namespace weir {

// What people know an owner by, besides its name. Empty if it has no alias.
std::string_view alias_of(const Record& owner);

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
