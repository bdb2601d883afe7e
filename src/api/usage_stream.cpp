#include "api/usage_routes.h"
#include "api/viewers.h"
#include "protocols/errors.h"
#include "quota/quota.h"

namespace weir::api {
namespace {

// Keeps proxies from closing a quiet feed, and lets a viewer tell one from a dead one.
constexpr Micros kFeedHeartbeat = std::chrono::seconds{15};

// All that an event shows, cheaper to compare than its text is to write.
std::vector<std::int64_t> fingerprint_of(const Caller& caller, const Standings& standings) {
  std::vector<std::int64_t> numbers{caller.expires_at.time_since_epoch().count()};
  for (const Party& party : caller.parties.all) {
    numbers.push_back(static_cast<std::int64_t>(party.edition));
    numbers.push_back(reinterpret_cast<std::intptr_t>(party.terms.get()));
  }
  for (const Standing& standing : standings) {
    numbers.insert(numbers.end(), {standing.granted, standing.used, standing.held});
    // The reset of any other kind follows from its level, and is the present time when that is 0.
    if (standing.limit->algorithm == Algorithm::fixed_window) {
      numbers.push_back(standing.resets_at.time_since_epoch().count());
    }
  }
  return numbers;
}

// One viewer's stream. Only the latest state matters, so nothing queues behind a slow reader.
class UsageFeed {
 public:
  UsageFeed(Call& call, Quota& quota, Viewers::Seat& seat)
      : call_{call}, quota_{quota}, seat_{seat} {}

  // Fails only before anything is sent.
  Task<Result<>> run() {
    Result<std::string> text = co_await next_text();
    if (!text) co_return text.error();
    start_stream();
    http::Exchange& exchange = call_.exchange;
    while (text) {
      if (!text->empty()) co_await exchange.write(*text);
      if (!exchange.caller_left()) co_await seat_.wakeup().wait_for(kFeedHeartbeat);
      if (exchange.caller_left()) break;
      text = co_await next_text();
    }
    exchange.on_caller_left(nullptr);
    if (text) co_return Result<>{};
    const std::string last = "event: error\ndata: " + error_body(text.error()) + "\n\n";
    co_await exchange.finish_stream(last);
    co_return Result<>{};
  }

 private:
  void start_stream() {
    http::HeaderLines headers;
    headers.add("x-request-id", RequestId::make(call_.now).text());
    headers.add("content-type", "text/event-stream");
    headers.add("cache-control", "no-store");
    headers.add("x-accel-buffering", "no");
    call_.exchange.start_stream(200, headers);
    call_.exchange.on_caller_left([this] { seat_.wakeup().wake(); });
    call_.exchange.leave_on_drain();
  }

  // Empty if there is nothing to say. The key is checked each time, since it may have been revoked.
  Task<Result<std::string>> next_text() {
    call_.now = call_.services.clock.now();
    Result<Caller> caller = authenticate_reader(call_.services.accounts, call_.secret, call_.now);
    if (!caller) co_return caller.error();
    call_.caller = std::move(*caller);
    Fields query = call_.query();
    const Result<std::string> session = choose_view(call_, query);
    if (!session) co_return session.error();
    seat_.watch(call_.caller.parties);

    const bool charged = seat_.take_charge();
    Hold hold{quota_.bookkeeper(), call_.caller.parties, "", *session};
    if (const Result<> read = co_await quota_.read(hold, true); !read) co_return read.error();
    const Standings standings = standings_of(hold.claims, hold.parties, call_.now);
    std::vector<std::int64_t> state = fingerprint_of(call_.caller, standings);
    const bool is_news = charged || state != shown_;
    if (!is_news && std::chrono::abs(call_.now - sent_at_) < kFeedHeartbeat)
      co_return std::string{};
    shown_ = std::move(state);
    sent_at_ = call_.now;
    if (!is_news) co_return std::string{": still here\n\n"};
    json::object event = usage_json(call_.caller, standings);
    event["charged"] = charged;
    co_return "data: " + json_text(std::move(event)) + "\n\n";
  }

  Call& call_;
  Quota& quota_;
  Viewers::Seat& seat_;
  std::vector<std::int64_t> shown_;
  Time sent_at_;
};

Task<Result<Reply>> stream_usage(Call& call, Quota& quota, Viewers& viewers) {
  const OwnerId presented = call.caller.parties.owners.key;
  Fields query = call.query();
  if (const auto view = choose_view(call, query); !view) co_return view.error();
  const auto seat = viewers.join(call.services.store, presented, call.caller.parties.owners.key);
  if (!seat) co_return seat.error();
  UsageFeed feed{call, quota, **seat};
  if (const Result<> ran = co_await feed.run(); !ran) co_return ran.error();
  co_return Reply{};  // The exchange has had its answer, and ignores this one.
}

}  // namespace

Handler usage_stream(Quota& quota) {
  return [&quota, viewers = std::make_shared<Viewers>()](Call& call) {
    return stream_usage(call, quota, *viewers);
  };
}

}  // namespace weir::api
