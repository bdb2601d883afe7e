#include "api/incident_routes.h"

#include <fmt/core.h>

#include "api/answer.h"
#include "api/status_page.h"
#include "incidents/compensator.h"
#include "incidents/impact_csv.h"

namespace weir::api {
namespace {

using incidents::Compensator;
using incidents::Incident;
using incidents::ReadProgress;

constexpr std::int64_t kIncidentsPerPage = 50;
constexpr std::int64_t kIncidentsPerPageMax = 200;
constexpr std::int64_t kImpactOwnersPerPage = 100;
constexpr std::int64_t kImpactOwnersPerPageMax = 10'000;

Result<Reply> incident_reply(Database& db, const Result<Incident>& incident, Time now) {
  if (!incident) return incident.error();
  return json_reply(incident_json(db, *incident, now));
}

Task<Result<Reply>> show_incident(Call& call, Compensator& compensator) {
  const auto read = [&](Database& db) -> Result<Reply> {
    const Result<Incident> incident = incidents::find_incident(db, call.segment);
    if (!incident) return incident.error();
    json::object shown = incident_json(db, *incident, call.services.clock.now());
    if (auto progress = compensator.surveyor().progress_of(*incident)) {
      shown["reading"] = std::move(*progress);
    }
    return json_reply(std::move(shown));
  };
  co_return co_await call.services.store.read(read);
}

Task<Result<Reply>> show_incidents(Call& call) {
  Fields query = call.query();
  const Page page = Page::read(query, "page_size", kIncidentsPerPage, kIncidentsPerPageMax);
  if (const Result<> checked = query.check(); !checked) co_return checked.error();
  const auto read = [&](Database& db) -> Result<Reply> {
    return json_reply(page.reply("data",
                                 incidents::list_incidents(db, page.offset(), page.size, call.now),
                                 incidents::count_incidents(db)));
  };
  co_return co_await call.services.store.read(read);
}

using IncidentChange = Result<Incident> (*)(Call&, Database&);

Task<Result<Reply>> change_incident(Call& call, IncidentChange change, StatusPage& status) {
  const auto write = [&](Transaction& transaction) {
    return incident_reply(transaction.db, change(call, transaction.db), call.now);
  };
  Result<Reply> reply = co_await call.services.store.write(write);
  status.forget();
  co_return reply;
}

Result<Incident> declared_incident(Call& call, Database& db) {
  return incidents::declare_incident(db, call.body.as_object(), actor_of(call), call.now);
}

Result<Incident> amended_incident(Call& call, Database& db) {
  return incidents::amend_incident(db, call.segment, call.body.as_object(), call.now);
}

Result<Incident> updated_incident(Call& call, Database& db) {
  return incidents::post_update(db, call.segment, call.body.as_object(), call.now);
}

// Likely misspellings. They are not refused, since the ledger also has plans and models that have
// left the config, and metered models that were never in it.
json::object unknown_names(Database& db, const Config& config, const Incident& incident,
                           const incidents::Impact& impact) {
  std::vector<std::string> models = incident.models;
  std::vector<std::string> plans = incident.plans;
  const auto know_model = [&](std::string_view name) {
    std::erase_if(models,
                  [&](const std::string& pattern) { return matches_pattern(pattern, name); });
  };
  for (const DeploymentConfig& deployment : config.deployments) know_model(deployment.model_name);
  std::erase_if(plans, [&](const std::string& name) {
    return config.plans.contains(name) || find_record(db, Kind::plan, name).has_value();
  });
  if (!models.empty() || !plans.empty()) {
    for (const incidents::Affected* owner : impact.owners(false)) {
      for (const std::string* model : owner->models) know_model(*model);
      for (const std::string* plan : owner->plans) std::erase(plans, *plan);
    }
  }
  return {{"models", json::array(models.begin(), models.end())},
          {"plans", json::array(plans.begin(), plans.end())}};
}

// What of an impact is asked for.
struct ImpactView {
  Page page;
  bool only_given_nothing = false;
  bool as_csv = false;
  std::string_view table;

  [[nodiscard]] Reply csv(const incidents::Impact& impact, const std::string& id) const {
    Reply reply = text_reply("text/csv; charset=utf-8", "");
    if (table == "plan") {
      reply.body = plans_csv(impact);
    } else {
      reply.body = table == "hour" ? hours_csv(impact) : owners_csv(impact, only_given_nothing);
    }
    reply.headers.add("content-disposition",
                      fmt::format(R"(attachment; filename="impact-{}.csv")", id));
    return reply;
  }

  [[nodiscard]] json::object paged(const incidents::Impact& impact) const {
    const auto owners = impact.owners(only_given_nothing);
    const std::int64_t first = std::min(page.offset(), std::ssize(owners));
    const std::int64_t count = std::min(page.size, std::ssize(owners) - first);
    json::array rows;
    impact.for_each_row(std::span{owners}.subspan(first, count),
                        [&](json::object row) { rows.push_back(std::move(row)); });
    json::object reply = impact.overview();
    for (auto& member : page.reply("owners", std::move(rows), std::ssize(owners))) {
      reply[member.key()] = std::move(member.value());
    }
    return reply;
  }
};

// Puts the query's strategy, if it has one, in place of the incident's.
void preview_strategy(Fields& query, Incident& incident) {
  if (query.value("strategy") == nullptr && query.value("percent") == nullptr &&
      query.value("days") == nullptr) {
    return;
  }
  incidents::Compensation preview = incidents::read_strategy(query);
  if (incident.compensation) {
    preview.expires_in = incident.compensation->expires_in;
    preview.ceiling = incident.compensation->ceiling;
  }
  incident.compensation = std::move(preview);
}

Task<Result<Reply>> show_impact(Call& call, Compensator& compensator) {
  const auto find = [&](Database& db) { return incidents::find_incident(db, call.segment); };
  Result<Incident> incident = co_await call.services.store.read(find);
  if (!incident) co_return incident.error();
  Fields query = call.query();
  const ImpactView view{
      .page = Page::read(query, "page_size", kImpactOwnersPerPage, kImpactOwnersPerPageMax),
      .only_given_nothing = !query.choice("only", {"nothing"}).empty(),
      .as_csv = query.choice("format", {"json", "csv"}) == "csv",
      .table = query.choice("by", {"owner", "plan", "hour"})};
  preview_strategy(query, *incident);
  if (const Result<> checked = query.check(); !checked) co_return checked.error();

  Reply reply;
  const std::function<Result<>(Database&, ReadProgress&)> read =
      [&](Database& db, ReadProgress& progress) -> Result<> {
    const incidents::Impact impact{db, *incident, call.services.accounts.directory(), call.now,
                                   progress};
    if (view.as_csv) {
      reply = view.csv(impact, incident->id);
    } else {
      json::object shown = view.paged(impact);
      shown["unknown"] = unknown_names(db, *call.services.config(), *incident, impact);
      reply = json_reply(std::move(shown));
    }
    return {};
  };
  const Result<> was_read = co_await compensator.surveyor().read(*incident, call.now, read);
  if (!was_read) co_return was_read.error();
  co_return reply;
}

Task<Result<Reply>> apply_incident(Call& call, Compensator& compensator) {
  Fields query = call.query();
  Fields fields = call.fields();
  const bool by_query = query.flag("background").value_or(false);
  const bool in_background = fields.flag("background").value_or(by_query);
  const json::value* compensation = fields.value("compensation");
  for (const Fields* given : {&query, &fields}) {
    if (const Result<> checked = given->check(); !checked) co_return checked.error();
  }
  if (compensation != nullptr) {
    const auto amend = [&](Transaction& transaction) {
      return incidents::amend_incident(transaction.db, call.segment,
                                       {{"compensation", *compensation}}, call.now);
    };
    const Result<Incident> amended = co_await call.services.store.write(amend);
    if (!amended) co_return amended.error();
  }
  const Actor actor = actor_of(call);
  const auto run = co_await compensator.start(call.segment, actor);
  if (!run) co_return run.error();
  if (!in_background) {
    if (const Result<> ended = co_await (*run)->ended(); !ended) co_return ended.error();
  }
  Result<Reply> reply = co_await show_incident(call, compensator);
  if (reply && in_background) reply->status = 202;
  co_return reply;
}

}  // namespace

Task<json::array> receipts_of(Call& call) {
  const auto read = [&](Database& db) -> Result<json::array> {
    return incidents::receipts_json(db, call.caller.parties.owners);
  };
  if (!call.services.store.healthy()) co_return json::array();
  Result<json::array> receipts = co_await call.services.store.read(read);
  co_return receipts ? std::move(*receipts) : json::array();
}

void add_incident_routes(Router& router, Compensator& compensator) {
  const auto status = std::make_shared<StatusPage>();
  const auto changing = [status](IncidentChange change) {
    return [status, change](Call& call) { return change_incident(call, change, *status); };
  };
  router.add("GET", "/status", kAnyone, [status](Call& call) { return status->show(call); });
  router.add("GET", "/incidents", Role::read_only, show_incidents);
  router.add("POST", "/incidents", Role::admin, changing(declared_incident));
  router.add("GET", "/incidents/{id}", Role::read_only,
             [&](Call& call) { return show_incident(call, compensator); });
  router.add("PATCH", "/incidents/{id}", Role::admin, changing(amended_incident));
  router.add("POST", "/incidents/{id}/updates", Role::admin, changing(updated_incident));
  router.add("GET", "/incidents/{id}/impact", Role::read_only,
             [&](Call& call) { return show_impact(call, compensator); });
  router.add("POST", "/incidents/{id}/apply", Role::admin,
             [&](Call& call) { return apply_incident(call, compensator); });
}

}  // namespace weir::api
