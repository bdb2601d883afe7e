#include "api/meter_routes.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "protocols/errors.h"
#include "quota/meter.h"
#include "routing/model_facts.h"
#include "routing/models.h"

namespace weir::api {
namespace {

constexpr std::int64_t kTokensMax = 1'000'000'000;
constexpr std::size_t kBatchMax = 1000;
constexpr std::size_t kBatchBytesMax = std::size_t{2} << 20U;
constexpr std::int64_t kLeaseSeconds = 600;
constexpr std::int64_t kLeaseSecondsMax = 86'400;
constexpr Micros kClockSkewMax = std::chrono::minutes{5};

// The service has counted its input already.
class MeteredCall final : public Applicant {
 public:
  MeteredCall(const http::Exchange& exchange, const ServerConfig& config) : exchange_{exchange} {
    hold_wait = config.hold_wait;
    pacing_wait = config.pacing_wait;
  }
  Task<> count_input() override { co_return; }
  [[nodiscard]] bool has_left() const override { return exchange_.caller_left(); }

 private:
  const http::Exchange& exchange_;
};

json::object receipt_json(std::string_view request_id, const Meter::Receipt& receipt) {
  constexpr std::array<std::string_view, 4> kStatuses{"held", "charged", "released", "refunded"};
  json::object object;
  object.reserve(5);
  object["request_id"] = request_id;
  object["status"] = kStatuses.at(static_cast<std::size_t>(receipt.status));
  object["duplicate"] = receipt.duplicate;
  if (receipt.status == Meter::Status::held) {
    object["max_output_tokens"] = receipt.cap ? json::value(*receipt.cap) : json::value();
    object["expires_at"] = format_time(receipt.expires_at);
  } else {
    object["entry_id"] = receipt.entry ? json::value(receipt.entry->text()) : json::value();
    object["cost"] = to_dollars(receipt.cost);
  }
  return object;
}

// The models that one request names.
class MeteredModels {
 public:
  explicit MeteredModels(const Models& models) : catalogue_{models.catalogue()} {}

  Result<ModelFacts> facts_for(const Caller& caller, const std::string& model) {
    auto known = facts_.find(model);
    if (known == facts_.end())
      known = facts_.emplace(model, facts_of_model(*catalogue_, model)).first;
    if (!known->second.tariff && needs_price(caller.parties, model)) return unpriced_model(model);
    return known->second;
  }

 private:
  std::shared_ptr<const Catalogue> catalogue_;
  std::map<std::string, ModelFacts> facts_;
};

Task<Result<Reply>> reserve(Call& call, Meter& meter, const Models& models) {
  Fields fields = call.fields();
  fields.require({"request_id", "key", "model", "input_tokens"});
  Meter::Reservation reservation{
      .request_id = std::string{fields.text("request_id")},
      .model = std::string{fields.text("model")},
      .lease =
          std::chrono::seconds{
              fields.integer("ttl_seconds", 1, kLeaseSecondsMax).value_or(kLeaseSeconds)},
      .session = std::string{fields.text("session_id")}};
  const std::int64_t input = fields.integer("input_tokens", 0, kTokensMax).value_or(0);
  const auto cap = fields.integer("max_output_tokens", 0, kTokensMax);
  const std::string_view key = fields.text("key");
  const std::string_view customer = fields.text("user");
  const std::string_view tier = fields.text("service_tier");
  fields.allow({"time"});
  if (const Result<> checked = fields.check(); !checked) co_return checked.error();

  Accounts& accounts = call.services.accounts;
  Result<Caller> caller = accounts.authenticate(key, call.now);
  if (!caller) {
    co_await call.services.store.catch_up();
    caller = accounts.authenticate(key, call.now);
  }
  if (!caller) co_return caller.error();
  if (!customer.empty()) {
    const Result<> added = co_await accounts.add_customer(*caller, customer, call.now);
    if (!added) co_return added.error();
  }
  if (!caller->may_use(reservation.model)) co_return model_not_allowed(reservation.model);
  const Result<ModelFacts> facts = MeteredModels{models}.facts_for(*caller, reservation.model);
  if (!facts) co_return facts.error();

  reservation.parties = caller->parties;
  reservation.customer = customer;
  reservation.demand = {.input_bound = input,
                        .input = input,
                        .cap = cap,
                        .model_max_output = facts->max_output_tokens,
                        .context = facts->context_tokens};
  if (facts->tariff)
    reservation.demand.price =
        facts->tariff->ceiling(input, {.service_tier = tier, .time = call.now});
  const std::string request_id = reservation.request_id;
  MeteredCall applicant{call.exchange, call.services.config()->server};
  const std::string model = reservation.model;
  const Result<Meter::Receipt> receipt = co_await meter.reserve(std::move(reservation), applicant);
  if (!receipt && receipt.error().cause != Cause::caller_left) {
    const Owners& owners = caller->parties.owners;
    meter.refusals().count(owners.key, call.now, model, code_of(receipt.error().cause),
                           owners.customer);
  }
  if (!receipt) co_return receipt.error();
  co_return json_reply(receipt_json(request_id, *receipt));
}

TokenUsage read_usage(Fields& fields) {
  const auto tokens = [&](std::string_view name) {
    return fields.integer(name, 0, kTokensMax).value_or(0);
  };
  const TokenUsage usage{.input = tokens("input_tokens"),
                         .cached = tokens("cached_tokens"),
                         .cache_write = tokens("cache_write_tokens"),
                         .output = tokens("output_tokens"),
                         .reasoning = tokens("reasoning_tokens")};
  if (usage.cached + usage.cache_write > usage.input) {
    fields.fail(usage.cached > 0 ? "cached_tokens" : "cache_write_tokens",
                "is a part of input_tokens, so cannot be more");
  }
  if (usage.reasoning > usage.output) {
    fields.fail("reasoning_tokens", "is a part of output_tokens, so cannot be more");
  }
  return usage;
}

std::optional<Time> read_time(Fields& fields, Time now) {
  const std::optional<Time> time = fields.time("time");
  if (!time) return std::nullopt;
  if (*time < now - kLatestReport) {
    fields.fail("time", "is more than 35 days ago, past which a repeat cannot be recognised");
  }
  if (*time > now + kClockSkewMax) fields.fail("time", "is in the future");
  return std::min(*time, now);
}

Task<Result<>> read_settlement(Call& call, Meter& meter, MeteredModels& models,
                               const json::value& item, Meter::Settlement& settlement) {
  if (!item.is_object()) co_return invalid("settles", "must hold objects");
  Fields fields{item.get_object()};
  fields.require({"request_id", "key", "model", "input_tokens", "output_tokens"});
  Entry& entry = settlement.entry;
  entry.provider_id = fields.text("request_id");
  entry.model = fields.text("model");
  entry.session = fields.text("session_id");
  entry.customer = fields.text("user");
  entry.usage = read_usage(fields);
  entry.requests = 1;
  settlement.time = read_time(fields, call.now);
  const std::string_view key = fields.text("key");
  const std::string_view tier = fields.text("service_tier");
  if (Result<> checked = fields.check(); !checked) co_return checked;

  Accounts& accounts = call.services.accounts;
  Result<Caller> caller = accounts.identify(key, call.now);
  if (!caller) co_return caller.error();
  if (entry.customer.empty()) {
    entry.customer = meter.reserved_customer(caller->parties.owners.key, entry.provider_id);
  }
  if (!entry.customer.empty()) {
    // A customer who may no longer call is added all the same, and pays for what was used.
    const Result<> added = co_await accounts.add_customer(*caller, entry.customer, call.now);
    if (!added && caller->parties.owners.customer == kNobody) co_return added;
  }
  const Result<ModelFacts> facts = models.facts_for(*caller, entry.model);
  if (!facts) co_return facts.error();
  if (facts->tariff) {
    const Price& price = facts->tariff->price(
        entry.usage.input, {.service_tier = tier, .time = settlement.time.value_or(call.now)});
    entry.price = price.text;
    entry.cost = price.cost(entry.usage);
  }
  entry.plan = caller->plan;
  entry.owners = caller->parties.owners;
  settlement.parties = std::move(caller->parties);
  co_return Result<>{};
}

json::object outcome_json(const Meter::Settlement& settlement) {
  const std::string& request_id = settlement.entry.provider_id;
  if (settlement.result) return receipt_json(request_id, *settlement.result);
  const Error& error = settlement.result.error();
  return {{"request_id", text_or_null(request_id)},
          {"status", "error"},
          {"error", json::object{{"code", code_of(error.cause)},
                                 {"message", error.message},
                                 {"param", text_or_null(error.param)}}}};
}

// One bad item does not keep the rest of its batch from being charged.
Task<Result<Reply>> settle(Call& call, Meter& meter, const Models& models) {
  const json::value* batch =
      call.body.is_array() ? &call.body : call.body.get_object().if_contains("settles");
  if (batch != nullptr && (!batch->is_array() || batch->get_array().size() > kBatchMax)) {
    co_return invalid("settles", fmt::format("must be a list of at most {}", kBatchMax));
  }
  if (batch == nullptr && std::ranges::any_of(call.body.get_object(), [](const auto& member) {
        return member.value().is_array();
      })) {
    co_return invalid("settles", "is where a batch goes, unless the body itself is the array");
  }
  std::span<const json::value> items{&call.body, 1};
  if (batch != nullptr) items = {batch->get_array().data(), batch->get_array().size()};

  MeteredModels metered{models};
  std::vector<Meter::Settlement> settlements(items.size());
  bool has_caught_up = false;  // With a key that another node has only just made.
  for (std::size_t i = 0; i < items.size(); ++i) {
    Result<> read = co_await read_settlement(call, meter, metered, items[i], settlements[i]);
    if (!read && !std::exchange(has_caught_up, true)) {
      co_await call.services.store.catch_up();
      read = co_await read_settlement(call, meter, metered, items[i], settlements[i]);
    }
    if (!read) settlements[i].result = read.error();
  }
  if (const Result<> stored = co_await meter.settle(settlements); !stored) co_return stored.error();

  if (batch == nullptr) {
    if (!settlements.front().result) co_return settlements.front().result.error();
    co_return json_reply(outcome_json(settlements.front()));
  }
  json::array results;
  results.reserve(settlements.size());
  for (const Meter::Settlement& settlement : settlements)
    results.push_back(outcome_json(settlement));
  json::object reply;
  reply["results"] = std::move(results);
  co_return json_reply(json::value(std::move(reply)));
}

Task<Result<Reply>> release(Call& call, Meter& meter) {
  Fields fields = call.fields();
  fields.require({"request_id", "key"});
  const std::string request_id{fields.text("request_id")};
  const std::string_view key = fields.text("key");
  if (const Result<> checked = fields.check(); !checked) co_return checked.error();
  const Result<Caller> caller = call.services.accounts.identify(key, call.now);
  if (!caller) co_return caller.error();
  const Result<Meter::Receipt> receipt = co_await meter.release(caller->parties, request_id);
  if (!receipt) co_return receipt.error();
  co_return json_reply(receipt_json(request_id, *receipt));
}

}  // namespace

void add_meter_routes(Router& router, Meter& meter, const Models& models) {
  router.add("POST", "/meter/reserve", Role::meter,
             [&](Call& call) { return reserve(call, meter, models); });
  router.add("POST", "/meter/settle", Role::meter,
             [&](Call& call) { return settle(call, meter, models); }, {kBatchBytesMax, true});
  router.add("POST", "/meter/release", Role::meter,
             [&](Call& call) { return release(call, meter); });
}

}  // namespace weir::api
