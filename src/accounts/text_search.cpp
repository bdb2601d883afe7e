#include "accounts/text_search.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

// The first that an owner has is the best.
constexpr std::array<std::string_view, 5> kAliasFields{"key_alias", "user_alias", "team_alias",
                                                       "alias", "user_email"};
// Fewer digits would match hashes by chance: "ada" starts one in 4,096.
constexpr std::size_t kHashPrefixMin = 6;
constexpr std::int64_t kCandidatesAtOnce = 500;

std::string in_lower_case(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

std::string like_literal(const std::string& text) {
  return absl::StrReplaceAll(text, {{"!", "!!"}, {"%", "!%"}, {"_", "!_"}});
}

// The database narrows the search by the stored JSON, in which the text may be only a field's name.
class TextMatcher {
 public:
  explicit TextMatcher(const TextSearch& search)
      : is_key_{search.kind == Kind::key}, text_{in_lower_case(search.text)} {
    const std::string quoted = json_text(json::string{search.text});
    details_pattern = "%" + like_literal(quoted.substr(1, quoted.size() - 2)) + "%";
    const std::string literal = like_literal(std::string{search.text});
    if (!is_key_) {
      name_pattern = "%" + literal + "%";
    } else if (text_.size() >= kHashPrefixMin) {
      name_pattern = literal + "%";
    }
  }

  [[nodiscard]] bool matches(std::string_view name, std::string_view details) const {
    if (is_key_ ? !name_pattern.empty() && name.starts_with(text_) : is_in(name)) return true;
    const json::object fields = stored_object(details);
    const auto has_text = [&](std::string_view field) { return is_in(text_in(fields, field)); };
    return std::ranges::any_of(kAliasFields, has_text) || has_text("user_id") ||
           has_text("team_id") || has_text("key_name");
  }

  std::string name_pattern;
  std::string details_pattern;

 private:
  [[nodiscard]] bool is_in(std::string_view value) const {
    return in_lower_case(value).find(text_) != std::string::npos;
  }

  bool is_key_;
  std::string text_;
};

// Up to one more than the limit.
std::vector<OwnerId> ids_matching(Database& db, const TextSearch& search) {
  const TextMatcher matcher{search};
  std::vector<OwnerId> ids;
  OwnerId before = search.before;
  for (std::int64_t read = kCandidatesAtOnce; read == kCandidatesAtOnce;) {
    Rows rows = db.query(
        "SELECT id, name, details FROM accounts WHERE kind = ? AND deleted = 0 AND id < ? AND "
        "(lower(name) LIKE lower(?) ESCAPE '!' OR lower(details) LIKE lower(?) ESCAPE '!') "
        "ORDER BY id DESC LIMIT ?",
        number_of(search.kind), before, matcher.name_pattern, matcher.details_pattern,
        kCandidatesAtOnce);
    for (read = 0; rows.next(); ++read) {
      before = rows.integer(0);
      if (matcher.matches(rows.text(1), rows.text(2))) ids.push_back(before);
      if (std::ssize(ids) > search.limit) return ids;
    }
  }
  return ids;
}

}  // namespace

std::string_view alias_of(const Record& owner) {
  for (const std::string_view field : kAliasFields) {
    if (const std::string_view alias = text_in(owner.fields, field); !alias.empty()) return alias;
  }
  return {};
}

TextMatches search_by_text(Database& db, const TextSearch& search) {
  if (search.kind == Kind::key) {
    Result<Record> key = live_record(db, Kind::key, key_hash(search.text));
    if (key) return {{std::move(*key)}};
  }
  std::vector<OwnerId> ids = ids_matching(db, search);
  TextMatches matches{.has_more = std::ssize(ids) > search.limit};
  if (matches.has_more) ids.pop_back();
  for (const OwnerId id : ids) matches.records.push_back(record_by_id(db, id));
  return matches;
}

}  // namespace weir
