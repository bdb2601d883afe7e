#include "accounts/keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "accounts/directory.h"
#include "accounts/fields.h"

namespace weir {
namespace {

constexpr std::string_view kPrefix = "sk-";

bool is_retired(Database& db, std::string_view hash) {
  return db.query("SELECT 1 FROM retired_keys WHERE hash = ?", hash).next();
}

// The secret in `field`, or else a random one.
Result<std::string> choose_secret(Editor& editor, const json::object& given,
                                  std::string_view field) {
  Fields fields{given};
  const std::string_view own = fields.text(field);
  if (const Result<> read = fields.problem(); !read) return read.error();
  if (own.empty()) return std::string{kPrefix} + absl::WebSafeBase64Escape(random_bytes(16));
  if (!own.starts_with(kPrefix) || own == kPrefix ||
      !std::ranges::all_of(own, absl::ascii_isgraph)) {
    return invalid(field, "must be sk- followed by printable ASCII without spaces");
  }
  const std::string hash = key_hash(own);
  if (editor.directory.is_master_key(hash) || is_retired(editor.db, hash)) {
    return invalid(field, "is or was in use as a key");
  }
  return std::string{own};
}

// The end of a short secret would give most of it away.
std::string shown_name(std::string_view secret) {
  constexpr std::size_t kShortest = 16;
  return "sk-..." + std::string{secret.size() < kShortest ? "" : secret.substr(secret.size() - 4)};
}

}  // namespace

Result<Time> read_key_expiry(const json::object& given, Time now) {
  if (text_in(given, "duration") == "-1") return kNever;
  Fields fields{given};
  const Time expiry = fields.time_after("duration", now).value_or(kNever);
  if (const Result<> read = fields.problem(); !read) return read.error();
  return expiry;
}

Result<IssuedKey> create_key(Editor& editor, const json::object& given) {
  Result<std::string> secret = choose_secret(editor, given, "key");
  if (!secret) return secret.error();
  Result<Record> record = editor.start_record(Kind::key, key_hash(*secret), kGateway);
  if (!record) return record.error();
  if (const Result<> changed = editor.change(*record, given, true); !changed)
    return changed.error();
  record->fields["key_name"] = shown_name(*secret);
  editor.save(*record, nullptr, "created");
  return IssuedKey{std::move(*record), std::move(*secret)};
}

Result<IssuedKey> regenerate_key(Editor& editor, const Record& key, json::object given) {
  Fields fields{given};
  const Time works_until = fields.time_after("grace_period", editor.now).value_or(kEpoch);
  if (const Result<> read = fields.problem(); !read) return read.error();
  Result<std::string> secret = choose_secret(editor, given, "new_key");
  if (!secret) return secret.error();
  Record record = key;
  record.name = key_hash(*secret);
  if (find_record(editor.db, Kind::key, record.name)) {
    return invalid("new_key", "is or was in use as a key");
  }
  given.erase("grace_period");
  given.erase("new_key");
  if (const Result<> changed = editor.change(record, given, false); !changed)
    return changed.error();
  record.fields["key_name"] = shown_name(*secret);
  editor.save(record, &key, "regenerated");
  editor.db.execute("INSERT INTO retired_keys VALUES (?, ?, ?)", key.name, key.id, works_until);
  editor.transaction.on_commit([&directory = editor.directory, hash = key.name, id = key.id,
                                works_until] { directory.retire_key(hash, id, works_until); });
  return IssuedKey{std::move(record), std::move(*secret)};
}

}  // namespace weir
