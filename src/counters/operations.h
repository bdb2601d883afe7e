#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "limits/claim.h"

// What cells.lua reads and writes. Every number is a little-endian double, as Lua's are.
namespace weir::operations {

enum class Code : std::uint8_t {
  hold,    // Answers with each reading, then whether it held.
  read,    // This and the next four answer with each reading, if asked to.
  settle,  //
  take,    // Holds without checking.
  raise,   // Lifts the level to the claim's charge.
  // The claim is followed by the level, as of an epoch and of the ledger sequence `first`. A shard
  // that is past either keeps what it has: the sender may have lost the ledger's lock meanwhile.
  set_level,
  // From the ledger sequence `first` to `second`. If the shard is not at `first`, it stays where it
  // is and forgets its quotas' levels. Answers with where it was.
  advance,
  forget,
  sweep,
};

struct Operation {
  Code code = Code::read;
  Time now;
  std::int64_t first = 0;   // For a settle: when the call ended.
  std::int64_t second = 0;  // With claims: 1 asks for their readings.
};

enum class Intent : std::uint8_t { staying, joining, leaving };

// Who sends a batch. One that comes again with its number gets the same reply and changes nothing.
struct Sender {
  std::int64_t node = 0;
  std::int64_t holder = 0;  // New each time that the node joins.
  std::int64_t number = 0;
  std::int64_t config = 0;
  Intent intent = Intent::staying;
};

std::string_view script();
// A random or hashed number, cut to what Lua holds exactly.
std::int64_t short_id(std::uint64_t id);

std::string encode(const Sender& sender);
void append(std::string& batch, const Operation& operation, std::size_t claim_count);
void append(std::string& batch, Code code, const Claim& claim);
void append(std::string& batch, const CellState& level, std::int64_t epoch);

// Takes the parts of a reply off its front. Past its end, everything is 0.
class Reader {
 public:
  explicit Reader(std::string_view reply) : rest_{reply} {}
  std::int64_t number();
  bool flag();
  void read(Claim& claim);

 private:
  std::string_view rest_;
};

}  // namespace weir::operations
