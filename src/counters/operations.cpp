#include "counters/operations.h"

#include <algorithm>
#include <array>

namespace weir {
namespace embedded {
std::string_view cells_script();
}  // namespace embedded

namespace operations {
namespace {

constexpr std::uint8_t kSessionsKind = 3;

template <typename T>
void append_bytes(std::string& batch, const T& value) {
  batch.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename... Numbers>
void append_numbers(std::string& batch, Numbers... numbers) {
  append_bytes(batch, std::array{static_cast<double>(numbers)...});
}

template <typename... Values>
void append_flags(std::string& batch, Values... values) {
  append_bytes(batch, std::array{static_cast<std::uint8_t>(values)...});
}

}  // namespace

std::string_view script() { return embedded::cells_script(); }

std::int64_t short_id(std::uint64_t id) { return static_cast<std::int64_t>(id) & kAmountMax; }

std::string encode(const Sender& sender) {
  std::string text;
  append_numbers(text, sender.node, sender.holder, sender.number, sender.config);
  append_flags(text, sender.intent);
  return text;
}

void append(std::string& batch, const Operation& operation, std::size_t claim_count) {
  append_flags(batch, operation.code);
  append_bytes(batch, static_cast<std::uint16_t>(claim_count));
  append_numbers(batch, operation.now.time_since_epoch().count(), operation.first,
                 operation.second);
}

void append(std::string& batch, Code code, const Claim& claim) {
  const Cell& cell = claim.cell;
  const bool counts_sessions = claim.session != kNobody;
  const int source = cell.from_ledger ? 1 + static_cast<int>(cell.is_transient) : 0;
  append_bytes(batch, cell.id);
  append_flags(batch, counts_sessions ? kSessionsKind : static_cast<std::uint8_t>(cell.kind),
               source, claim.binding, claim.spent_at_once,
               code == Code::hold ? claim.needs_headroom : claim.taken);
  append_numbers(batch, short_id(cell.edition), cell.until.time_since_epoch().count(),
                 cell.drain_amount, cell.drain_period.count(), short_id(claim.session),
                 claim.capacity, claim.amount, claim.reserved, claim.queue_max,
                 std::clamp(claim.charge, -kAmountMax, kAmountMax));
}

void append(std::string& batch, const CellState& level, std::int64_t epoch) {
  std::vector<std::int64_t> words{epoch};
  level.save(words);
  for (const std::int64_t word : words) append_numbers(batch, word);
}

std::int64_t Reader::number() {
  double value = 0;
  rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), sizeof value));
  return static_cast<std::int64_t>(value);
}

bool Reader::flag() {
  char value = 0;
  rest_.remove_prefix(rest_.copy(&value, 1));
  return value != 0;
}

void Reader::read(Claim& claim) {
  claim.reading.known = flag();
  claim.taken |= flag();
  claim.is_active = flag();
  claim.reading.level = number();
  claim.reading.held = number();
  claim.reading.held_earlier = number();
  claim.reading.empty_at = Time{Micros{number()}};
  claim.fits_at = Time{Micros{number()}};
  claim.epoch = number();
}

}  // namespace operations
}  // namespace weir
