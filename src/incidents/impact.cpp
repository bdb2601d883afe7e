#include "incidents/impact.h"

#include <algorithm>
#include <cmath>

#include "incidents/job.h"

namespace weir::incidents {
namespace {

constexpr Micros kBaselineLength = std::chrono::days{7};
// An owner's first minutes are no guide to its pace.
constexpr Micros kShortestBaseline = std::chrono::days{1};
// For more, it is quicker to read everyone's reversals.
constexpr std::size_t kOwnersLookedUpMax = 200;

struct EarlierUse {
  Totals totals;
  Time first = kNever;
};

void add_harm(const Harm& harm, json::object& row) {
  row["requests"] = harm.requests;
  row["failed"] = harm.failed;
  row["refused"] = harm.refused;
  row["tokens"] = harm.tokens;
  row["usd"] = to_dollars(harm.cost);
}

double rounded(double number) { return std::round(number * 100) / 100; }

absl::flat_hash_map<OwnerId, EarlierUse> read_earlier_use(Database& db, const Incident& incident,
                                                          std::span<const Affected* const> owners,
                                                          ReadProgress& progress) {
  const Time end = bucket_of(incident.range.start);
  WantedUse wanted;
  for (const Affected* owner : owners) wanted[owner->id] = {end - kBaselineLength, end};
  absl::flat_hash_map<OwnerId, EarlierUse> uses;
  const auto add = [&](OwnerId owner, std::string_view model, Time bucket, const Totals& totals) {
    if (!matches_any(incident.models, model)) return;
    EarlierUse& use = uses[owner];
    use.totals += totals;
    use.first = std::min(use.first, bucket);
  };
  read_use(db, wanted, progress,
           [&](const UseRow& row) { add(row.owner, row.model, row.bucket, row.totals); });
  const auto add_reversals = [&](OwnerId first, OwnerId last) {
    for_each_reversal(db, {first, last}, {end - kBaselineLength, end},
                      [&](OwnerId owner, const Rollup& use) {
                        if (wanted.contains(owner)) add(owner, use.model, use.bucket, use.totals);
                      });
  };
  if (owners.size() > kOwnersLookedUpMax) {
    add_reversals(kGateway, kAmountMax);
  } else {
    for (const Affected* owner : owners) add_reversals(owner->id, owner->id);
  }
  return uses;
}

void add_baseline(const EarlierUse* use, Window range, const Harm& harm, json::object& row) {
  row["baseline"] = row["times_baseline"] = nullptr;
  if (use == nullptr) return;
  const Micros observed = std::max(kShortestBaseline, bucket_of(range.start) - use->first);
  const double scale = std::chrono::duration<double>{range.end - range.start} / observed;
  const auto scaled = [&](std::int64_t amount) { return static_cast<double>(amount) * scale; };
  const double tokens = scaled(use->totals.input + use->totals.output);
  row["baseline"] = json::object{{"requests", rounded(scaled(use->totals.requests))},
                                 {"tokens", rounded(tokens)},
                                 {"usd", std::round(scaled(use->totals.cost)) / kDollar}};
  if (tokens > 0) row["times_baseline"] = rounded(static_cast<double>(harm.tokens) / tokens);
}

}  // namespace

Impact::Impact(Database& db, const Incident& incident, Directory& directory, Time now,
               ReadProgress& progress)
    : db_{db},
      directory_{directory},
      now_{now},
      progress_{progress},
      survey_{incident, directory, now,
              [this](Time time, const std::string* plan, const Harm& harm,
                     std::span<Affected* const> owners) {
                total_ += harm;
                const Time hour = std::chrono::floor<std::chrono::hours>(time);
                for (Group* group : {&plans_[*plan], &hours_[{hour, *plan}]}) {
                  group->harm += harm;
                  for (const Affected* owner : owners) group->owners.insert(owner->id);
                }
              }} {
  survey_.read(db, progress);
  if (!incident.compensation) return;
  assessor_.emplace(survey_.incident(), directory, survey_.through(), now);
  add_up_awards();
}

void Impact::add_up_awards() {
  gives_ = find_job(db_, survey_.incident().number).value_or(IncidentJob{}).given;
  progress_.begin("working out the awards", std::ssize(survey_.owners()));
  for (const Affected* owner : survey_.owners()) {
    progress_.advance();
    bool is_given = owner->was_given;
    if (!owner->has_receipt && assessor_) {
      const Award award = assessor_->award_for(*owner);
      gives_ += award.worth();
      is_given = award.nothing == Nothing::something;
    }
    if (!is_given) given_nothing_.insert(owner->id);
  }
}

json::object Impact::overview() const {
  const Incident& incident = survey_.incident();
  const std::optional<Compensation>& terms = incident.compensation;
  json::object totals{{"owners", survey_.owners().size()}};
  add_harm(total_, totals);
  totals["given_nothing"] = given_nothing_.size();
  totals["gives"] = gives_.as_json();
  totals["over_ceiling"] = terms && !terms->check_ceiling(gives_);
  return {{"incident", incident.id},
          {"compensation", terms ? json::value(terms->as_json()) : json::value()},
          {"totals", std::move(totals)},
          {"by_plan", by_plan()},
          {"by_hour", by_hour()}};
}

json::array Impact::by_plan() const {
  json::array rows;
  for (const auto& [plan, group] : plans_) {
    json::object row{{"plan", text_or_null(plan)}, {"owners", group.owners.size()}};
    add_harm(group.harm, row);
    rows.push_back(std::move(row));
  }
  return rows;
}

json::array Impact::by_hour() const {
  json::array rows;
  for (const auto& [subject, group] : hours_) {
    json::object row{{"hour", format_time(subject.first)},
                     {"plan", text_or_null(subject.second)},
                     {"owners", group.owners.size()}};
    add_harm(group.harm, row);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<const Affected*> Impact::owners(bool only_given_nothing) const {
  std::vector<const Affected*> owners;
  for (const Affected* owner : survey_.owners()) {
    if (!only_given_nothing || given_nothing_.contains(owner->id)) owners.push_back(owner);
  }
  std::ranges::stable_sort(owners, std::greater{},
                           [](const Affected* owner) { return owner->harm.tokens; });
  return owners;
}

Receipt Impact::prospect_of(const Affected& owner) const {
  if (owner.has_receipt) {
    return find_receipt(db_, survey_.incident().number, owner.id).value_or(Receipt{});
  }
  if (!assessor_) return {};
  const Award award = assessor_->award_for(owner);
  return {award.strategy, award.nothing, items_json(award.items)};
}

void Impact::for_each_row(std::span<const Affected* const> owners,
                          absl::FunctionRef<void(json::object)> take) const {
  Window range = survey_.incident().range;
  range.end = std::clamp(now_, range.start, range.end);
  const auto earlier = read_earlier_use(db_, survey_.incident(), owners, progress_);
  progress_.begin("listing the owners", std::ssize(owners));
  for (const Affected* owner : owners) {
    progress_.advance();
    const std::string& plan = owner->facts.terms->plan;
    json::object row{{"scope", name_of(owner->facts.scope)},
                     {"id", directory_.name_of(owner->id)},
                     {"plan", text_or_null(plan.empty() ? *owner->plans.front() : plan)}};
    add_harm(owner->harm, row);
    const auto use = earlier.find(owner->id);
    add_baseline(use == earlier.end() ? nullptr : &use->second, range, owner->harm, row);
    Receipt receipt = prospect_of(*owner);
    row["strategy"] = text_or_null(assessor_ ? name_of(receipt.strategy) : "");
    row["summary"] = text_or_null(summary_of(receipt.items));
    row["receives"] = std::move(receipt.items);
    row["nothing"] = reason_json(receipt.nothing);
    row["applied"] = owner->has_receipt;
    take(std::move(row));
  }
}

}  // namespace weir::incidents
