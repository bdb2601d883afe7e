#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "diagnosis/breakdown.h"
#include "ledger/entry.h"
#include "storage/database.h"

namespace weir {

// What diagnosis needs of an entry. Reading every column would cost more than classifying does.
struct Charge {
  std::int64_t sequence = 0;
  Time admitted;
  Micros duration{0};
  Owners owners;
  std::string_view customer;
  std::string_view plan;
  std::string_view session;
  std::string_view agent;
  std::string_view model;
  Outcome outcome = Outcome::success;
  std::int64_t requests = 0;
  std::int64_t input = 0;
  std::int64_t cached = 0;
  std::int64_t output = 0;
  std::int64_t reasoning = 0;
  std::string_view price;
  Nanodollars cost = 0;
  std::string_view shape;

  [[nodiscard]] Amount amount() const { return {requests, input + output, cost}; }
  [[nodiscard]] Time ended() const { return admitted + duration; }
};

// For the gateway and for plans. Compensation gives room to each owner of a call, and takes back no
// use.
constexpr bool counts_beyond_owners(Outcome outcome) { return outcome != Outcome::compensation; }

// Retention leaves gaps. With no later entry, this is the one that will be next.
std::int64_t first_sequence_after(Database& db, std::int64_t sequence);
// Visits the entries in (after, through], in order, while `visit` gives true.
void for_each_charge(Database& db, std::int64_t after, std::int64_t through,
                     absl::FunctionRef<bool(const Charge&)> visit);

}  // namespace weir
