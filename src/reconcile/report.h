#pragma once

#include <array>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "core/json.h"
#include "reconcile/options.h"

namespace weir {
class Accounts;
}

namespace weir::reconcile {

enum class Source : std::uint8_t { ledger, request_log, openai_export, anthropic_export, reprice };
enum class Flaw : std::uint8_t {
  missing,
  unlogged,
  duplicate,
  miscounted,
  mispriced,
  rollup,
  counter
};
inline constexpr std::array<std::string_view, 7> kFlawNames{
    "missing", "unlogged", "duplicate", "miscounted", "mispriced", "rollup", "counter"};
std::string_view name_of(Source source);
std::string_view name_of(Flaw flaw);

struct Amount {
  std::int64_t input = 0;
  std::int64_t output = 0;
  Nanodollars cost = 0;

  static Amount of(const Entry& entry) {
    return {entry.usage.input, entry.usage.output, entry.cost};
  }
  [[nodiscard]] std::int64_t tokens() const { return input + output; }
  Amount operator-(const Amount& other) const {
    return {input - other.input, output - other.output, cost - other.cost};
  }
  // Money decides, and tokens where the money is the same.
  [[nodiscard]] bool is_positive() const { return cost != 0 ? cost > 0 : tokens() > 0; }
  bool operator==(const Amount&) const = default;
};

struct Tally {
  std::int64_t count = 0;
  std::int64_t tokens = 0;
  Nanodollars cost = 0;

  void add(std::int64_t more_tokens, Nanodollars more_cost);
};

struct Finding {
  Flaw flaw = Flaw::missing;
  std::string message;
  std::int64_t line = 0;
  std::string_view request_id;
  std::optional<RequestId> entry_id;
  OwnerId key = kNobody;
  std::string_view model;
  Time time = kNever;
  Amount charged;
  Amount expected;
  bool bookable = false;

  // About one call, with `expected` left at nothing.
  static Finding about(const Entry& call, Flaw flaw, std::string message);
};

// What one run has found so far.
class Report {
 public:
  struct Progress {
    std::string_view stage = "starting";
    std::int64_t done = 0;
    std::int64_t total = 0;
  };

  Report(const Accounts& accounts, Options options, Source source, Time now);

  void add(const Finding& finding);
  // Whether the sums that limits are enforced on differ from the ledger.
  [[nodiscard]] bool has_wrong_sums() const;
  [[nodiscard]] std::int64_t count() const;
  // The same for two runs that found the same.
  [[nodiscard]] std::uint64_t signature() const { return signature_; }

  [[nodiscard]] json::object summary() const;  // All but the findings.
  // Names their keys only now, since that takes the accounts' lock.
  [[nodiscard]] const json::array& findings();

  const std::string id;
  const Options options;
  const Source source;
  const Time started_at;
  Time finished_at = kNever;
  std::string error;
  Progress progress;
  Span span = kNoSpan;
  std::int64_t rows = 0;
  std::int64_t rollups = 0;
  std::int64_t counters = 0;
  Tally entries;
  Tally overcharged;
  Tally undercharged;
  Tally booked;
  bool alerted = false;
  std::vector<std::string> notes;

 private:
  const Accounts& accounts_;
  std::array<std::int64_t, kFlawNames.size()> counts_{};
  json::array findings_;
  std::vector<OwnerId> keys_of_findings_;
  std::uint64_t signature_ = 0;
};

}  // namespace weir::reconcile
