#pragma once

#include "gateway/call_headers.h"
#include "gateway/gateway.h"
#include "gateway/relay.h"
#include "protocols/chat_request.h"

namespace weir {

// The phases of one call: authenticate, shed, read, price, hold, relay, settle.
class ProxiedCall final : private Applicant {
 public:
  ProxiedCall(Gateway& gateway, http::Exchange& exchange);
  ProxiedCall(const ProxiedCall&) = delete;
  ProxiedCall& operator=(const ProxiedCall&) = delete;
  ~ProxiedCall() override;

  Task<> run();

 private:
  // An error from these refuses the call, which then costs nothing.
  Task<Result<>> serve();
  Result<> shed();
  Task<Result<>> read();
  Task<Result<bool>> replay_if_repeated();
  Task<Result<>> route_and_price();
  Task<Result<>> hold();
  Task<> refuse(Error error);

  // An admitted call always leaves through these.
  Task<> relay_and_settle();
  [[nodiscard]] Entry entry_for(const Relay& relay) const;
  Task<> measure(const Relay& relay, Entry& entry);

  void price_demand(std::int64_t input);
  Task<> read_limits();
  Task<> run_aside_if(bool is_slow, Job job);
  Task<> count_input() override;
  [[nodiscard]] bool has_left() const override;
  [[nodiscard]] http::HeaderLines headers(std::string_view request_id) const;
  [[nodiscard]] const Config& config() const { return *catalogue_->config(); }

  Gateway& gateway_;
  http::Exchange& exchange_;
  std::shared_ptr<const Catalogue> catalogue_;
  Time arrived_;
  std::optional<Caller> caller_;
  CallHeaders asked_;
  std::optional<Priority> priority_;
  std::optional<Load::Slot> slot_;
  ChatRequest request_;

  std::optional<Replays::Turn> turn_;
  std::shared_ptr<const Target> target_;
  std::optional<Hold> hold_;
  Relay* relay_ = nullptr;
};

}  // namespace weir
