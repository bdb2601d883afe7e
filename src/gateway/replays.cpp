#include "gateway/replays.h"

#include <fmt/core.h>

#include <cstring>

#include "quota/quota.h"

namespace weir {
namespace {

constexpr Micros kReplayKeptFor = std::chrono::hours{24};
constexpr Micros kTwinRecheck = std::chrono::milliseconds{20};
constexpr std::int64_t kReplaysDeletedPerCommit = 100;

// What is sealed: the request's digest, one of these, the request id, a newline and the body.
constexpr char kWhole = 'w';
constexpr char kStream = 's';
constexpr char kTooLarge = 'x';

Error cannot_replay(std::string_view reason) {
  return {
      Cause::conflict,
      fmt::format("The call with this Idempotency-Key succeeded, but its response {}.", reason)};
}

}  // namespace

void Recording::add(std::string_view bytes) {
  is_too_large |= body.size() + bytes.size() > kBytesMax;
  if (is_too_large) {
    body = {};
  } else {
    body += bytes;
  }
}

Replays::Turn::Turn(Replays& replays, OwnerId key, std::string_view secret,
                    std::string_view idempotency_key, const Digest& body_digest)
    : replays_{replays},
      name_{sha256(fmt::format("{} {}", key, idempotency_key))},
      secret_{hmac_sha256(secret, fmt::format("replay {}", idempotency_key))},
      body_digest_{body_digest},
      sole_right_{.cell = {.id = {key}, .is_transient = true}, .capacity = 1, .amount = 1} {
  std::memcpy(&sole_right_.cell.id.name, name_.data(), sizeof sole_right_.cell.id.name);
}

Replays::Turn::~Turn() {
  if (sole_right_.taken) replays_.counters_.release({&sole_right_, 1}, replays_.clock_.now());
}

Task<Result<std::optional<Recording>>> Replays::Turn::begin(const http::Exchange& exchange) {
  const std::span<Claim> claims{&sole_right_, 1};
  while (true) {
    const bool is_mine = co_await replays_.counters_.hold(claims, replays_.clock_.now());
    if (is_mine) break;
    if (exchange.caller_left()) co_return Error{Cause::caller_left, "The caller left."};
    co_await sleep_for(kTwinRecheck);
  }
  const bool twin_may_run = sole_right_.is_blind;
  const auto find = [this, twin_may_run](Database& db) -> Result<std::optional<Recording>> {
    Rows row = db.query("SELECT sealed FROM replays WHERE name = ? AND stored_at > ?",
                        Blob{bytes_of(name_)}, replays_.clock_.now() - kReplayKeptFor);
    if (row.next()) return open(row.text(0));
    if (twin_may_run) return cannot_count("with a new Idempotency-Key");
    return std::optional<Recording>{};
  };
  co_return co_await replays_.store_.read(find);
}

Result<std::optional<Recording>> Replays::Turn::open(std::string_view sealed) const {
  const std::optional<std::string> plain = unseal(secret_, sealed);
  if (!plain) return cannot_replay("can be read only with the key that made the call");
  if (!plain->starts_with(bytes_of(body_digest_))) {
    return Error{Cause::idempotency_mismatch,
                 "This Idempotency-Key was already used with a different request body."};
  }
  const std::string_view rest = std::string_view{*plain}.substr(body_digest_.size());
  if (rest.front() == kTooLarge) return cannot_replay("was too large to keep");
  const std::size_t id_end = rest.find('\n');
  return std::optional{Recording{.request_id = std::string{rest.substr(1, id_end - 1)},
                                 .is_stream = rest.front() == kStream,
                                 .body = std::string{rest.substr(id_end + 1)}}};
}

absl::AnyInvocable<void(Transaction&)> Replays::Turn::keep(const Recording& recording) const {
  char form = recording.is_stream ? kStream : kWhole;
  if (recording.is_too_large) form = kTooLarge;
  std::string sealed = seal(secret_, fmt::format("{}{}{}\n{}", bytes_of(body_digest_), form,
                                                 recording.request_id, recording.body));
  return [this, sealed = std::move(sealed)](Transaction& transaction) {
    transaction.db.queue(
        "INSERT INTO replays VALUES (?, ?, ?) ON CONFLICT (name) "
        "DO UPDATE SET stored_at = excluded.stored_at, sealed = excluded.sealed",
        Blob{bytes_of(name_)}, replays_.clock_.now(), Blob{sealed});
  };
}

Task<Result<>> Replays::forget_old(Time now) {
  const Time cutoff = now - kReplayKeptFor;
  return store_.write_in_steps([cutoff](Transaction& transaction) {
    return transaction.db.execute(
               "DELETE FROM replays WHERE name IN "
               "(SELECT name FROM replays WHERE stored_at <= ? LIMIT ?)",
               cutoff, kReplaysDeletedPerCommit) > 0;
  });
}

}  // namespace weir
