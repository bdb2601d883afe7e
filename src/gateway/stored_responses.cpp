#include "gateway/stored_responses.h"

#include "core/json.h"
#include "gateway/billing.h"

namespace weir {
namespace {

// OpenAI keeps a response for 30 days.
constexpr Micros kKeptFor = std::chrono::days{31};
constexpr Micros kFirstPoll = std::chrono::milliseconds{500};
constexpr Micros kSlowestPoll = std::chrono::seconds{10};
constexpr Micros kWatchedFor = std::chrono::hours{24};
constexpr Micros kPollTimeout = std::chrono::seconds{30};
constexpr std::size_t kPolledBytesMax = std::size_t{64} << 20U;
constexpr std::int64_t kDeletesPerCommit = 500;

std::string uncharged_text(const Entry& entry) {
  return json_text(json::object{{"id", entry.id.text()},
                                {"user", entry.owners.user},
                                {"team", entry.owners.team},
                                {"customer_id", entry.owners.customer},
                                {"customer", entry.customer},
                                {"plan", entry.plan},
                                {"session", entry.session},
                                {"agent", entry.agent}});
}

// From a row of key_id, id, model, deployment, history_tokens and uncharged.
Entry read_uncharged(const Rows& row) {
  const json::object fields = parse_json(row.text(5)).value().as_object();
  const auto text = [&](std::string_view name) { return std::string{text_in(fields, name)}; };
  const auto owner = [&](std::string_view name) { return fields.at(name).as_int64(); };
  return {.id = RequestId::parse(text("id")).value_or(RequestId{}),
          .owners = {row.integer(0), owner("user"), owner("team"), owner("customer_id")},
          .customer = text("customer"),
          .plan = text("plan"),
          .session = text("session"),
          .agent = text("agent"),
          .model = std::string{row.text(2)},
          .deployment = std::string{row.text(3)},
          .provider_id = std::string{row.text(1)},
          .protocol = Protocol::responses,
          .usage = {.input = row.integer(4)}};
}

void write_row(Database& db, const Entry& entry, const std::optional<std::string>& uncharged) {
  db.queue(
      "INSERT INTO stored_responses VALUES (?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (key_id, id) DO UPDATE SET model = excluded.model, "
      "deployment = excluded.deployment, history_tokens = excluded.history_tokens, "
      "stored_at = excluded.stored_at, uncharged = excluded.uncharged",
      entry.owners.key, entry.provider_id, entry.model, entry.deployment,
      entry.usage.input + entry.usage.output, entry.id.time, uncharged);
}

}  // namespace

Task<Result<std::optional<StoredResponse>>> StoredResponses::find(OwnerId key,
                                                                  std::string_view id) {
  return store_.read([key, id](Database& db) -> Result<std::optional<StoredResponse>> {
    Rows row = db.query(
        "SELECT model, deployment, history_tokens, uncharged FROM stored_responses "
        "WHERE key_id = ? AND id = ?",
        key, id);
    if (!row.next()) return std::optional<StoredResponse>{};
    return std::optional{StoredResponse{std::string{row.text(0)}, std::string{row.text(1)},
                                        row.integer(2), !row.is_null(3)}};
  });
}

void StoredResponses::remember(Database& db, const Entry& entry, const Response& response) {
  write_row(db, entry, std::nullopt);
  Entry item = entry;
  item.usage.input = 0;  // The response's whole output is the bound for each.
  for (const std::string& id : response.item_ids()) {
    item.provider_id = id;
    write_row(db, item, std::nullopt);
  }
}

void StoredResponses::remember_late(Database& db, const Entry& entry) {
  if (entry.protocol == Protocol::responses && !entry.provider_id.empty()) {
    write_row(db, entry, std::nullopt);
  }
}

Task<Result<>> StoredResponses::forget(OwnerId key, std::string_view id) {
  return store_.append([key, id](Transaction& transaction) {
    transaction.db.execute("DELETE FROM stored_responses WHERE key_id = ? AND id = ?", key, id);
  });
}

Task<Result<>> StoredResponses::forget_old(Time now) {
  return store_.write_in_steps([cutoff = now - kKeptFor](Transaction& transaction) {
    return transaction.db.execute(
               "DELETE FROM stored_responses WHERE (key_id, id) IN (SELECT key_id, id FROM "
               "stored_responses WHERE stored_at < ? AND uncharged IS NULL LIMIT ?)",
               cutoff, kDeletesPerCommit) > 0;
  });
}

Task<Result<>> StoredResponses::watch(Entry entry, std::unique_ptr<Hold> hold) {
  const Name name{entry.owners.key, entry.provider_id};
  const auto note = [&](Transaction& transaction) {
    write_row(transaction.db, entry, uncharged_text(entry));
    transaction.on_commit([&] {
      const std::scoped_lock lock{mutex_};
      holds_[name] = std::move(hold);
    });
  };
  const Result<> noted = co_await store_.append(note);
  if (noted) spawn(poll(name, entry.id.time));
  co_return noted;
}

Task<> StoredResponses::resume() {
  const auto read = [](Database& db) -> Result<std::vector<std::pair<Name, Time>>> {
    std::vector<std::pair<Name, Time>> running;
    Rows rows =
        db.query("SELECT key_id, id, stored_at FROM stored_responses WHERE uncharged IS NOT NULL");
    while (rows.next()) running.emplace_back(Name{rows.integer(0), rows.text(1)}, rows.time(2));
    return running;
  };
  const auto running = co_await store_.read(read);
  if (!running) co_return;
  for (const auto& [name, admitted] : *running) spawn(poll(name, admitted));
}

Task<> StoredResponses::poll(Name name, Time admitted) {
  {
    const std::scoped_lock lock{mutex_};
    if (!polled_.insert(name).second) co_return;
  }
  co_await poll_until_charged(name, admitted);
  const std::scoped_lock lock{mutex_};
  polled_.erase(name);
  holds_.erase(name);  // It is still here if another node made the charge.
}

Task<> StoredResponses::poll_until_charged(const Name& name, Time admitted) {
  for (Micros pause = kFirstPoll;; pause = std::min(pause * 3 / 2, kSlowestPoll)) {
    co_await sleep_for(pause);
    const auto stored = co_await find(name.first, name.second);
    if (!stored) continue;
    if (!*stored || !(*stored)->is_uncharged) co_return;
    const bool answered = co_await ask_provider(name, **stored);
    if (!answered && clock_.now() - admitted > kWatchedFor) {
      const auto silence = Response::make(Protocol::responses, Vocabulary::o200k);
      co_await conclude(name.first, name.second, *silence, Outcome::provider_error);
    }
  }
}

// False if the provider did not say how the response stands.
Task<bool> StoredResponses::ask_provider(const Name& name, const StoredResponse& stored) {
  const auto catalogue = co_await models_.full_catalogue();
  const auto found = catalogue->beside(stored.deployment, Protocol::responses, stored.model);
  if (!found || !is_path_segment(name.second)) co_return false;
  const Target& target = **found;
  const auto endpoint = target.endpoint_below(Protocol::responses, "/" + name.second, "");
  if (!endpoint) co_return false;
  const http::ClientRequest request{.method = "GET",
                                    .endpoint = endpoint->get(),
                                    .headers = &target.door(Protocol::responses).headers,
                                    .read_timeout = kPollTimeout};
  const auto call = target.make_call();
  if (const Result<> sent = co_await call->send(request); !sent) co_return false;
  const Result<std::string_view> body = co_await call->read_all(kPolledBytesMax);
  if (!body || call->status() != 200) co_return false;

  const auto response = Response::make(Protocol::responses, target.traits.vocabulary.vocabulary);
  const Response::Part part = response->read_whole(*body);
  if (part == Response::Part::malformed || response->id() != name.second) co_return false;
  if (part != Response::Part::pending) {
    const Outcome outcome =
        part == Response::Part::error ? Outcome::provider_error : Outcome::success;
    co_await conclude(name.first, name.second, *response, outcome);
  }
  co_return true;
}

Task<Result<>> StoredResponses::conclude(OwnerId key, std::string_view id, const Response& response,
                                         Outcome outcome) {
  if (response.was_cancelled()) outcome = Outcome::caller_left;
  return store_.append([this, name = Name{key, id}, &response, outcome](Transaction& transaction) {
    Entry entry;
    {
      Rows row = transaction.db.query(
          "SELECT key_id, id, model, deployment, history_tokens, uncharged FROM stored_responses "
          "WHERE key_id = ? AND id = ? AND uncharged IS NOT NULL",
          name.first, name.second);
      if (!row.next()) return;
      entry = read_uncharged(row);
    }
    const TokenUsage own_count = std::exchange(entry.usage, {});
    entry.duration = std::max(clock_.now() - entry.id.time, Micros{0});
    entry.outcome = outcome;
    entry.requests = outcome == Outcome::provider_error ? 0 : 1;
    const auto catalogue = models_.catalogue();
    if (const auto target = catalogue->beside(entry.deployment, entry.protocol, entry.model)) {
      bill(entry, response, *catalogue, **target, own_count, "");
    }
    quota_.bookkeeper().charge(transaction, *take_hold(name, entry), entry);
    remember(transaction.db, entry, response);
  });
}

// A restart loses the hold, but not the charge.
std::unique_ptr<Hold> StoredResponses::take_hold(const Name& name, const Entry& entry) {
  const std::scoped_lock lock{mutex_};
  if (auto held = holds_.extract(name)) return std::move(held.mapped());
  return std::make_unique<Hold>(quota_.bookkeeper(),
                                accounts_.parties_of(entry.owners, clock_.now()), entry.model);
}

}  // namespace weir
