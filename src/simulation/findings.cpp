#include "simulation/findings.h"

#include <algorithm>

#include "limits/limit_json.h"
#include "protocols/errors.h"

namespace weir::simulation {
namespace {

// A step that cuts the time into few enough parts to read.
Micros step_for(Micros span) {
  using std::chrono::days, std::chrono::hours, std::chrono::minutes;
  constexpr int kStepsMax = 36;
  for (const minutes step :
       std::initializer_list<minutes>{minutes{1}, minutes{5}, minutes{15}, hours{1}, hours{6}}) {
    if (span < kStepsMax * step) return step;
  }
  return days{1};
}

void add_saturating(Totals& sum, const Totals& more) {
  sum += more;
  sum.cost = std::min(sum.cost, kAmountMax);
}

json::object amounts_json(const Totals& totals) {
  return {{"tokens", totals.input + totals.output}, {"usd", to_dollars(totals.cost)}};
}

}  // namespace

Findings::Findings(const Workload& workload) {
  for (const auto& [id, subject] : workload.subjects) {
    for (const PastCall& call : subject.calls) {
      if (call.arrival < workload.reported_from) continue;
      first_ = std::min(first_, call.arrival);
      last_ = std::max(last_, call.arrival);
    }
  }
  step_ = step_for(last_ - first_);
}

void Findings::Counts::add(const Fate& fate) {
  ++calls;
  if (fate.refused) {
    ++refused;
    return;
  }
  if (fate.served.output < fate.offered.output) ++shortened;
  if (fate.delayed) ++delayed;
}

json::object Findings::Counts::json() const {
  return {{"calls", calls}, {"refused", refused}, {"shortened", shortened}, {"delayed", delayed}};
}

// Owners whose terms differ have each their own copy of the plan's limits.
const Limit* Findings::first_equal(const Limit* limit) {
  if (limit == nullptr) return nullptr;
  const Limit*& equal = equals_[limit];
  if (equal == nullptr) equal = limits_.emplace(json_text(limit_json(*limit)), limit).first->second;
  return equal;
}

void Findings::note(const Subject& subject, const PastCall& call, const Fate& fate) {
  Owner& owner = owners_[&subject];
  const Time step = call.arrival - call.arrival.time_since_epoch() % step_;
  for (Counts* counts : {&counts_, &owner.counts, &timeline_[step]}) counts->add(fate);
  add_saturating(offered_, fate.offered);
  add_saturating(served_, fate.served);
  for (const Obstacle& obstacle : fate.obstacles) {
    const std::pair key{first_equal(obstacle.limit), obstacle.cause};
    const bool is_first = !owner.hits.contains(key);
    for (Hits* hits : {&hits_[key], &owner.hits[key]}) {
      ++hits->calls;
      if (is_first) ++hits->owners;
      hits->first = std::min(hits->first, call.arrival);
      hits->last = std::max(hits->last, call.arrival);
    }
  }
  for (const auto& [limit, debt] : fate.debts) {
    std::int64_t& worst = debts_[first_equal(limit)];
    worst = std::max(worst, debt);
  }
}

json::array Findings::hits_json(const HitsByObstacle& hits) {
  std::vector<std::pair<HitsByObstacle::key_type, Hits>> sorted{hits.begin(), hits.end()};
  std::ranges::sort(sorted, {}, [](const auto& each) {
    return std::pair{-each.second.calls, each.second.first};
  });
  json::array rows;
  for (const auto& [obstacle, each] : sorted) {
    const auto [limit, cause] = obstacle;
    rows.push_back(json::object{{"limit", text_or_null(limit == nullptr ? "" : limit->text())},
                                {"mode", name_of(limit == nullptr ? Mode::hard : limit->mode)},
                                {"code", code_of(cause)},
                                {"calls", each.calls},
                                {"owners", each.owners},
                                {"first_at", format_time(each.first)},
                                {"last_at", format_time(each.last)}});
  }
  return rows;
}

json::array Findings::owners_json(std::int64_t top) const {
  std::vector<std::pair<const Subject*, const Owner*>> affected;
  for (const auto& [subject, owner] : owners_) {
    if (!owner.hits.empty() || owner.counts.shortened + owner.counts.delayed > 0) {
      affected.emplace_back(subject, &owner);
    }
  }
  std::ranges::sort(affected, {}, [](const auto& each) {
    const Counts& counts = each.second->counts;
    return std::tuple{-counts.refused, -counts.shortened, -counts.delayed, each.first->party.id};
  });
  affected.resize(std::min(std::ssize(affected), top));
  json::array rows;
  for (const auto& [subject, owner] : affected) {
    json::object row = owner->counts.json();
    row["scope"] = name_of(subject->party.scope);
    row["id"] = text_or_null(subject->name);
    row["alias"] = text_or_null(subject->alias);
    row["limits"] = hits_json(owner->hits);
    rows.push_back(std::move(row));
  }
  return rows;
}

json::object Findings::report(std::int64_t top) const {
  json::object report = counts_.json();
  report["first_at"] = time_or_null(first_);
  report["last_at"] = time_or_null(owners_.empty() ? kNever : last_);
  report["offered"] = amounts_json(offered_);
  report["served"] = amounts_json(served_);
  report["owners_total"] = owners_.size();
  report["owners_refused"] = std::ranges::count_if(
      owners_, [](const auto& each) { return each.second.counts.refused > 0; });
  report["limits"] = hits_json(hits_);
  report["owners"] = owners_json(top);
  report["step_seconds"] = std::chrono::floor<std::chrono::seconds>(step_).count();
  json::array& timeline = report["timeline"].emplace_array();
  for (const auto& [start, counts] : timeline_) {
    timeline.emplace_back(counts.json()).get_object()["start"] = format_time(start);
  }
  json::array& debts = report["worst_debts"].emplace_array();
  for (const auto& [limit, debt] : debts_) {
    debts.push_back(
        json::object{{"limit", limit->text()}, {"debt", amount_json(debt, limit->unit)}});
  }
  return report;
}

}  // namespace weir::simulation
