#pragma once

#include "gateway/call_headers.h"
#include "gateway/call_log.h"
#include "gateway/gateway.h"
#include "gateway/relay.h"
#include "gateway/storm_answers.h"
#include "protocols/request.h"

namespace weir {

// The phases that every route to a provider shares. An error from one refuses the call, which then
// costs nothing.
class Visit {
 public:
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  virtual ~Visit();

  Task<> run();

 protected:
  Visit(Gateway& gateway, http::Exchange& exchange, Protocol protocol);

  // Called once the caller is known and has not been shed.
  virtual Task<Result<>> serve() = 0;
  // Whether a requests rate that has refused the key a moment ago is sure to refuse this call too.
  [[nodiscard]] virtual bool spends_a_request() const { return false; }
  // If so, the last Relay given to carry() must live as long as this visit.
  [[nodiscard]] virtual bool runs_a_model() const { return true; }
  virtual void on_caller_left() {}
  // The provider has refused, failed, answered in full or sent a stream's first event.
  virtual void on_answer(const Relay& /*relay*/) {}
  // A stream has its first event, so the request will not be sent again.
  virtual Task<> on_stream() { co_return; }

  Result<> lower_priority(Priority priority);
  Task<Result<>> read(bool counts_only);
  Task<Result<>> route();
  Task<Result<StoredResponse>> find_stored(std::string_view id, std::string_view field);
  // Sends the request and relays all of the response but its end.
  Task<> carry(Relay& relay, const http::Endpoint* endpoint,
               std::span<const std::string_view> body);
  Task<> read_limits();

  Task<> run_aside_if(bool is_slow, Job job);
  [[nodiscard]] virtual http::HeaderLines headers(bool is_spent = false) const;
  [[nodiscard]] const Config& config() const { return *catalogue_->config(); }
  [[nodiscard]] OwnerId key() const { return caller_.parties.owners.key; }

  // Work on a larger body would stall the loop's other calls for more than about a millisecond.
  static constexpr std::size_t kParseOnLoopBytesMax = std::size_t{1} << 20U;
  static constexpr std::size_t kCountOnLoopBytesMax = std::size_t{32} << 10U;

  Gateway& gateway_;
  http::Exchange& exchange_;
  Protocol protocol_;
  std::shared_ptr<const Catalogue> catalogue_;
  Time arrived_;
  std::string id_;  // Empty until it is needed.
  Caller caller_;
  CallHeaders asked_;
  std::optional<Priority> priority_;
  std::optional<Load::Slot> slot_;
  Request request_;
  std::shared_ptr<const Route> route_;
  std::shared_ptr<const Target> target_;
  std::int64_t history_tokens_ = 0;  // Behind previous_response_id and item references.
  bool is_pinned_ = false;           // To the deployment that stores them.
  std::unique_ptr<Hold> hold_;

 private:
  Result<> enter();
  Task<Result<>> follow(std::string_view id, std::string_view field);
  Task<> refuse(Error error);
  Task<> repeat(const StormAnswers::Answer& answer, Cause cause);
  void record_refusal(Cause cause);
  void record_attempt(const Relay& relay);
  void record_end(const Relay& last);
  [[nodiscard]] LoggedCall logged() const;
  [[nodiscard]] Micros elapsed() const;
  void keep_for_storm(const Error& error);
  [[nodiscard]] StormAnswers::Subject subject(Cause cause) const;
  [[nodiscard]] http::HeaderLines id_headers() const;
  void add_standing(http::HeaderLines& lines, bool is_spent) const;

  Relay* relay_ = nullptr;  // While it is being carried.
  const Relay* last_attempt_ = nullptr;
  std::optional<Micros> first_token_;
  bool has_begun_reading_ = false;
};

}  // namespace weir
