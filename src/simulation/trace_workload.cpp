#include "simulation/trace_workload.h"

#include <cmath>

#include "core/text.h"
#include "tables/reader.h"

namespace weir::simulation {
namespace {

constexpr std::int64_t kTracedTokensMax = 1'000'000'000;
constexpr std::size_t kTracedOwnersMax = 1'000'000;
constexpr double kEarliestUnixSeconds = 1e8;

enum TraceColumn : std::uint8_t {
  kWhen,
  kInput,
  kOutput,
  kModel,
  kSession,
  kCached,
  kCap,
  kSpend,
  kDuration,
  kOutcome,
  kKey,
  kUser,
  kTeam,
  kCustomer
};
constexpr std::array<std::pair<Scope, TraceColumn>, 4> kOwnerColumns{
    {{Scope::key, kKey}, {Scope::user, kUser}, {Scope::team, kTeam}, {Scope::customer, kCustomer}}};

tables::Layout trace_layout(std::vector<std::string_view> input,
                            std::vector<std::string_view> output) {
  return {{{{"time", "timestamp", "startTime"}, true},
           {std::move(input), true},
           {std::move(output), true},
           {{"model"}},
           {{"session_id"}},
           {{"cached_tokens"}},
           {{"max_tokens", "max_output_tokens"}},
           {{"spend", "cost"}},
           {{"duration_ms", "request_duration_ms"}},
           {{"outcome"}},
           {{"key", "api_key"}},
           {{"user_id", "user"}},
           {{"team_id", "team"}},
           {{"customer_id", "customer", "end_user"}}}};
}

constexpr std::size_t kMooncake = 1;  // Its times are milliseconds from the start.

std::span<const tables::Layout> trace_layouts() {
  static const std::array layouts{
      trace_layout({"input_tokens", "prompt_tokens", "ContextTokens"},
                   {"output_tokens", "completion_tokens", "GeneratedTokens"}),
      trace_layout({"input_length"}, {"output_length"})};
  return layouts;
}

// The cell's number in whole units, of which `scale` make one. -1 if it has none.
std::int64_t scaled(tables::Row& row, TraceColumn column, double scale) {
  const std::optional<double> number = row.number(column);
  if (!number) return -1;
  if (*number * scale < kAmountMax) return std::llround(*number * scale);
  row.fail(column, "is too large");
  return -1;
}

std::string name_in(tables::Row& row, TraceColumn column) {
  const std::string_view text = row.text(column);
  if (text.size() > kNameBytesMax) row.fail(column, "is too long");
  return valid_utf8(text);
}

class TraceSorter {
 public:
  TraceSorter(Workload& workload, Proposal& proposal, const TraceOptions& options)
      : workload_{workload}, proposal_{proposal}, options_{options} {}

  void add(tables::Row& row) {
    const std::string_view outcome = row.text(kOutcome);
    if (amends_a_call(outcome)) return;
    const auto tokens = [&](TraceColumn column, std::int64_t absent) {
      return static_cast<std::int32_t>(row.count(column, kTracedTokensMax).value_or(absent));
    };
    const PastCall call{.arrival = arrival_in(row),
                        .duration = Micros{scaled(row, kDuration, 1e3)},
                        .cost = scaled(row, kSpend, kDollar),
                        .input = tokens(kInput, 0),
                        .cached = tokens(kCached, 0),
                        .output = tokens(kOutput, 0),
                        .cap = tokens(kCap, -1),
                        .key = static_cast<std::int32_t>(id_of(Scope::key, name_in(row, kKey))),
                        .failed = outcome == name_of(Outcome::provider_error)};
    Subject* subject = subject_in(row);
    if (subject == nullptr) {
      ++workload_.skipped;
      return;
    }
    const std::string model = row.has(kModel) ? name_in(row, kModel) : options_.model;
    if (ids_.size() > kTracedOwnersMax) row.fail(kWhen, "is past the first 1,000,000 owners");
    const Result<> added = workload_.add(*subject, call, model, name_in(row, kSession));
    if (!added) row.fail(kWhen, "is one call too many. " + added.error().message);
  }

 private:
  static bool amends_a_call(std::string_view outcome) {
    return std::ranges::any_of(
        std::array{Outcome::refund, Outcome::correction, Outcome::compensation, Outcome::imported},
        [&](Outcome each) { return name_of(each) == outcome; });
  }

  [[nodiscard]] Time arrival_in(tables::Row& row) const {
    std::string_view unit = options_.time_unit;
    if (unit.empty() && row.layout() == kMooncake) unit = "ms";
    if (unit == "s") return Time{Micros{scaled(row, kWhen, 1e6)}};
    if (!unit.empty()) return Time{Micros{scaled(row, kWhen, unit == "ms" ? 1e3 : 1)}};
    const std::string_view text = row.text(kWhen);
    const Result<double> number = tables::read_number(text, {.may_have_decimal_comma = true});
    if (number && *number < kEarliestUnixSeconds) {
      row.fail(kWhen, "is no date; if it counts from the trace's start, give the time unit");
    }
    return row.time(kWhen).value_or(kEpoch);
  }

  OwnerId id_of(Scope scope, const std::string& name) {
    return ids_.try_emplace({scope, name}, std::ssize(ids_) + 1).first->second;
  }

  Subject* subject_in(tables::Row& row) {
    for (const auto& [scope, column] : kOwnerColumns) {
      if (row.has(column) && options_.scope.value_or(scope) == scope) {
        return &subject_named(scope, name_in(row, column));
      }
    }
    return options_.scope ? nullptr : &subject_named(Scope::key, "");
  }

  Subject& subject_named(Scope scope, const std::string& name) {
    const auto [place, is_new] = workload_.subjects.try_emplace(id_of(scope, name));
    Subject& subject = place->second;
    if (!is_new) return subject;
    subject.party = proposal_.party_of(Record{{.id = place->first}}, kEpoch);
    subject.party.scope = scope;
    // A report must not repeat a secret.
    subject.name = scope == Scope::key && name.starts_with("sk-") ? key_hash(name) : name;
    return subject;
  }

  Workload& workload_;
  Proposal& proposal_;
  const TraceOptions& options_;
  std::map<std::pair<Scope, std::string>, OwnerId> ids_;
};

}  // namespace

Result<> read_workload(Workload& workload, std::string_view trace, Proposal& proposal,
                       const TraceOptions& options) {
  TraceSorter sorter{workload, proposal, options};
  tables::Reader reader{trace_layouts(), [&](tables::Row& row) { sorter.add(row); },
                        tables::date_order_named(options.date_order)};
  if (Result<> fed = reader.feed(trace); !fed) return fed;
  const Result<std::size_t> finished = reader.finish();
  if (!finished) return finished.error();
  return {};
}

}  // namespace weir::simulation
