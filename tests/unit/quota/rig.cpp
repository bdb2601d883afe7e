#include "quota/rig.h"

#include "accounts/directory.h"
#include "accounts/grants.h"
#include "accounts/keys.h"
#include "limits/limit_json.h"
#include "support/test_redis.h"

namespace weir::test {
namespace {

constexpr const char* kMasterKey = "sk-master";
constexpr PriceCeiling kRigPrice{.input = 1'000'000'000, .output = 5'000'000'000};

Entry entry_of(const Parties& parties, std::int64_t input, std::int64_t output) {
  return {.owners = parties.owners,
          .model = "m",
          .requests = 1,
          .usage = {.input = input, .output = output},
          .cost = kRigPrice.cost(input, output)};
}

json::object limit_fields(const std::vector<Limit>& limits) {
  json::array list;
  for (const Limit& limit : limits) list.push_back(limit_json(limit));
  return {{"limits", std::move(list)}};
}

Record record_of(Editor& editor, Scope scope, const std::string& name) {
  if (scope == Scope::user) return live_record(editor.db, Kind::user, name).value();
  return live_record(editor.db, Kind::key, key_hash(name)).value();
}

template <typename T>
Result<> outcome_of(const Result<T>& result) {
  return result ? Result<>{} : result.error();
}

}  // namespace

Call::Call(Quota& quota, Parties parties, std::int64_t input, std::int64_t cap,
           std::string_view session)
    : hold{quota.bookkeeper(), std::move(parties), "m", session}, input_{input} {
  demand = {.input_bound = 4 * input, .cap = cap, .price = kRigPrice};
}

Task<> Call::count_input() {
  demand.input = input_;
  co_return;
}

Entry Call::entry(std::int64_t output) const {
  Entry entry = entry_of(hold.parties, input_, output);
  entry.id = hold.id;
  entry.session = hold.session;
  entry.deployment = "d";
  return entry;
}

void NewsLog::on_progress(Transaction& /*transaction*/, const QuotaNews& news) {
  heard.push_back(std::to_string(news.percent) + "%");
}

void NewsLog::on_exhausted(Transaction& /*transaction*/, const QuotaNews& news) {
  heard.push_back("exhausted at " + std::to_string(news.used));
}

void Rig::stop() {
  if (store) store->close();
  loop.pass({});
  meter.reset();
  quota.reset();
  ledger.reset();
  accounts.reset();
  store.reset();
}

void Rig::restart() {
  stop();
  faults.mend();
  store = Store::open(directory.path).value();
  accounts = Accounts::load(*store, clock, std::make_shared<Config>(config), kMasterKey).value();
  ledger.emplace(*store);
  counters = std::make_unique<MemoryCounters>();
  if (on_redis_) {
    counters = SharedCounters::open(TestRedis::shared().settings, TestRedis::new_name()).value();
  }
  quota.emplace(*ledger, *counters, *accounts, clock, news);
  meter.emplace(*quota, *store, clock);
  store->observe(faults);
  // Redis admits nothing until a batch has checked it.
  if (on_redis_) loop.run(store->append([](Transaction& /*transaction*/) {})).value();
}

void Rig::reconfigure() {
  const auto forget = [this] { quota->counters().forget_quotas(); };
  loop.run(accounts->reconfigure(std::make_shared<Config>(config), kMasterKey, forget)).value();
}

void Rig::edit(const Accounts::Edit& job) { loop.run(accounts->edit({"test"}, job)).value(); }

std::string Rig::make_key(const std::vector<Limit>& limits, const std::string& user) {
  json::object fields = limit_fields(limits);
  if (!user.empty()) fields["user_id"] = user;
  std::string secret;
  edit([&](Editor& editor) {
    secret = create_key(editor, fields).value().secret;
    return Result<>{};
  });
  return secret;
}

void Rig::make_user(const std::string& name, const std::string& plan) {
  edit([&](Editor& editor) {
    return outcome_of(editor.create(Kind::user, name, {{"plan", plan}}));
  });
}

void Rig::set_limits(const std::string& key, const std::vector<Limit>& limits) {
  edit([&](Editor& editor) {
    return outcome_of(editor.update(record_of(editor, Scope::key, key), limit_fields(limits)));
  });
}

void Rig::set_plan(const std::string& user, const std::string& plan) {
  edit([&](Editor& editor) {
    return outcome_of(editor.update(record_of(editor, Scope::user, user), {{"plan", plan}}));
  });
}

void Rig::grant(Scope scope, const std::string& key_or_user, std::int64_t tokens, Time expires) {
  const json::object given{{"id", std::to_string(++grants_)},
                           {"unit", "tokens"},
                           {"amount", tokens},
                           {"expires_at", format_time(expires)}};
  edit([&](Editor& editor) {
    Fields fields{given};
    return outcome_of(create_grant(editor, record_of(editor, scope, key_or_user), fields));
  });
}

Parties Rig::parties(const std::string& key) const {
  return accounts->authenticate(key, clock.now()).value().parties;
}

std::vector<Standing> Rig::standings(const std::string& key, std::string_view session) {
  Hold hold{quota->bookkeeper(), parties(key), "", session};
  loop.run(quota->read(hold, true)).value();
  const Standings all = standings_of(hold.claims, shown_.emplace_back(hold.parties), clock.now());
  return {all.begin(), all.end()};
}

std::unique_ptr<Call> Rig::call(const std::string& key, std::int64_t input, std::int64_t cap,
                                std::string_view session) {
  return std::make_unique<Call>(*quota, parties(key), input, cap, session);
}

Result<> Rig::settle(Call& call, std::int64_t output) {
  Entry entry = call.entry(output);
  entry.duration = std::max(clock.now() - entry.id.time, Micros{0});
  return loop.run(quota->settle(call.hold, entry, call.demand));
}

Meter::Reservation Rig::reservation(const std::string& key, const std::string& id,
                                    std::int64_t input, std::int64_t cap, Micros lease) const {
  return {parties(key),
          id,
          "m",
          {.input_bound = input, .input = input, .cap = cap, .price = kRigPrice},
          lease};
}

Meter::Settlement Rig::settlement(const std::string& key, const std::string& id, std::int64_t input,
                                  std::int64_t output, std::optional<Time> time) const {
  Meter::Settlement settlement{.parties = parties(key), .time = time};
  settlement.entry = entry_of(settlement.parties, input, output);
  settlement.entry.provider_id = id;
  return settlement;
}

Result<Meter::Receipt> Rig::reserve(const std::string& key, const std::string& id,
                                    std::int64_t input, std::int64_t cap, Micros lease) {
  return loop.run(meter->reserve(reservation(key, id, input, cap, lease), *call(key, input, cap)));
}

Result<Meter::Receipt> Rig::report(const std::string& key, const std::string& id,
                                   std::int64_t input, std::int64_t output,
                                   std::optional<Time> time) {
  Meter::Settlement one = settlement(key, id, input, output, time);
  const Result<> stored = loop.run(meter->settle({&one, 1}));
  return stored ? one.result : stored.error();
}

Result<Meter::Receipt> Rig::release(const std::string& key, const std::string& id) {
  return loop.run(meter->release(parties(key), id));
}

}  // namespace weir::test
