#include "storage/roll_call.h"

#include <fmt/core.h>

#include <fstream>

#include "core/log.h"

namespace weir {
namespace {

constexpr std::string_view kNodeFileName = "node";
constexpr auto kAnswerInterval = std::chrono::seconds{1};
// Shorter than the silence that strikes a node off, so that two never lead at once.
constexpr auto kLeadsFor = std::chrono::seconds{4};
constexpr std::string_view kStrikeOff =
    "DELETE FROM nodes WHERE id = ? OR seen_at < clock_timestamp() - interval '5s'";

std::int64_t exchange_node_id(const std::filesystem::path& file, std::int64_t id) {
  std::int64_t earlier = 0;
  std::ifstream{file} >> earlier;
  std::ofstream{file} << id << '\n';
  std::error_code ignored;  // Without the file, the next start only waits longer.
  permissions(file, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write,
              ignored);
  return earlier;
}

}  // namespace

RollCall::RollCall(const StoreOptions& options, std::int64_t id)
    : id_{id},
      shares_counters_{options.shares_counters ? 1 : 0},
      predecessor_{exchange_node_id(options.directory / kNodeFileName, id_)} {}

bool RollCall::try_to_join(Database& db) {
  db.queue(kStrikeOff, predecessor_);
  Rows rival = db.query(
      "SELECT (extract(epoch FROM max(seen_at)) * 1000)::bigint FROM nodes "
      "WHERE shares_counters = 0 OR ? = 0",
      shares_counters_);
  rival.next();
  if (rival.is_null(0)) {
    answer(db);
    return true;
  }
  if (!rival_seen_at_) rival_seen_at_ = rival.integer(0);
  if (rival.integer(0) <= *rival_seen_at_) return false;
  throw StorageError{
      "another weir node is using it, and without Redis each would enforce every limit on its own. "
      "Give all nodes the same redis_url, or stop the other one"};
}

bool RollCall::is_due() const {
  return std::chrono::steady_clock::now() >= latest_.given_at + kAnswerInterval;
}

void RollCall::answer(Database& db) {
  Answer answer{{.id = id_, .nodes = 0, .shares_counters = shares_counters_ != 0},
                std::chrono::steady_clock::now()};
  db.queue(kStrikeOff, std::int64_t{0});
  db.queue(
      "INSERT INTO nodes VALUES (?, ?, clock_timestamp(), clock_timestamp()) "
      "ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at",
      id_, shares_counters_);
  Rows nodes = db.query("SELECT id, shares_counters FROM nodes ORDER BY joined_at, id");
  for (Membership& found = answer.membership; nodes.next(); ++found.nodes) {
    if (found.nodes > 0) continue;
    found.leads = nodes.integer(0) == id_;
    found.is_displaced = !found.leads && (shares_counters_ == 0 || nodes.integer(1) == 0);
  }
  uncommitted_ = answer;
}

void RollCall::confirm() {
  if (!uncommitted_) return;
  if (uncommitted_->membership.is_displaced && !latest_.membership.is_displaced) {
    log::error(
        "another node took over the database, and the two share no Redis. Calls are refused");
  }
  const std::scoped_lock lock{mutex_};
  latest_ = *std::exchange(uncommitted_, std::nullopt);
}

void RollCall::leave(Database& db) const {
  db.queue("DELETE FROM nodes WHERE id = ?", id_);
  db.queue("DELETE FROM commits WHERE node = ?", id_);
}

Membership RollCall::membership() const {
  const std::scoped_lock lock{mutex_};
  Membership membership = latest_.membership;
  membership.leads &= std::chrono::steady_clock::now() < latest_.given_at + kLeadsFor;
  return membership;
}

void refuse_stale_directory(const StoreOptions& options) {
  const std::filesystem::path file = options.directory / kNodeFileName;
  std::error_code unreadable;
  if (!options.database_url.empty() || !exists(file, unreadable)) return;
  throw StorageError{fmt::format(
      "{} was last used with PostgreSQL, so the data is there. Set DATABASE_URL, or database_url "
      "in --config. To use SQLite without that data, delete {}",
      options.directory.string(), file.string())};
}

}  // namespace weir
