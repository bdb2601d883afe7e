#pragma once

#include "gateway/visit.h"
#include "protocols/rewrite.h"

namespace weir {

// A call that runs a model: read, price, hold, relay, settle.
class ProxiedCall final : public Visit, private Applicant {
 public:
  ProxiedCall(Gateway& gateway, http::Exchange& exchange, Protocol protocol);

 private:
  Task<Result<>> serve() override;
  Task<Result<bool>> replay_if_repeated();
  Task<Result<>> apply_controls();
  Result<> price();
  Task<Result<>> hold();

  // An admitted call always leaves through this.
  Task<> relay_and_settle();
  Task<Result<>> settle(const Relay& relay, Entry& entry, Recording& recording);
  Task<Result<>> hand_to_background(const Relay& relay, Entry& entry);
  Task<Result<>> leave_in_background(const Relay& relay, Recording& recording);
  Task<> learn_ratio(const Entry& entry);

  Task<> count_input() override;
  void price_demand(std::int64_t input);
  void on_caller_left() override { wakeup.wake(); }
  [[nodiscard]] bool has_left() const override { return exchange_.caller_left(); }
  [[nodiscard]] http::HeaderLines headers(bool is_spent = false) const override;
  [[nodiscard]] Entry blank_entry() const;
  // As it goes to the provider.
  [[nodiscard]] const Request& request() const {
    return rewritten_ ? rewritten_->request : request_;
  }

  std::optional<Replays::Turn> turn_;
  std::unique_ptr<Rewritten> rewritten_;
  std::vector<std::shared_ptr<const Tariff>> other_tariffs_;
  std::optional<std::int64_t> counted_;  // The body's input, before any correction.
  std::optional<std::int64_t> lowered_cap_;
  bool is_in_background_ = false;
};

}  // namespace weir
