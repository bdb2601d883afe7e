#pragma once

#include "gateway/itinerary.h"
#include "gateway/visit.h"
#include "protocols/request_shape.h"
#include "protocols/rewrite.h"

namespace weir {

// Below the Responses path. It runs the model on a conversation, to shorten it.
inline constexpr std::string_view kCompactionPath = "/compact";

// A call that runs a model: read, price, hold, queue, relay, settle.
class ProxiedCall final : public Visit, private Applicant {
 public:
  ProxiedCall(Gateway& gateway, http::Exchange& exchange, Protocol protocol, bool compacts);

 private:
  Task<Result<>> serve() override;
  Task<Result<bool>> replay_if_repeated();
  // An error if no attempt could be made.
  Task<Result<>> try_models();
  bool give_up_assumed_cap();
  Task<Result<>> take_place();
  Task<Result<>> prepare_for(std::shared_ptr<const Target> target);
  Task<Result<>> apply_controls();
  Result<> price();
  Task<Result<>> hold();
  void withdraw();
  Task<> attempt();

  // The rest of the phases are in proxied_call_ending.cpp.
  Task<> on_stream() override;
  Task<> measure(const Relay& relay);
  [[nodiscard]] RequestShape shape_of_prompt() const;
  [[nodiscard]] std::uint64_t shape_key() const;
  void complete_shape(const Response& response);
  // A call that made an attempt always leaves through this.
  Task<> conclude(Relay& relay);
  Task<Result<>> settle();
  Task<Result<>> hand_to_background(const Relay& relay);
  Task<Result<>> leave_in_background(const Relay& relay);
  Task<> learn_ratio(const Entry& entry);

  Task<> count_input() override;
  void price_demand(std::int64_t input);
  [[nodiscard]] bool spends_a_request() const override { return asked_.idempotency_key.empty(); }
  void on_caller_left() override { wakeup.wake(); }
  void on_answer(const Relay& relay) override { itinerary_->note_answer(relay); }
  [[nodiscard]] bool has_left() const override { return exchange_.caller_left(); }
  [[nodiscard]] http::HeaderLines headers(bool is_spent = false) const override;
  [[nodiscard]] Entry blank_entry() const;
  // As it goes to the provider.
  [[nodiscard]] const Request& request() const {
    return rewritten_ ? rewritten_->request : request_;
  }

  bool compacts_;
  std::optional<Replays::Turn> turn_;
  std::unique_ptr<Rewritten> rewritten_;
  std::vector<std::shared_ptr<const Tariff>> other_tariffs_;
  std::optional<std::int64_t> counted_;  // The body's input, before any correction.
  std::optional<std::int64_t> lowered_cap_;
  std::optional<KeptPrompts::Share> kept_prompt_;
  bool may_assume_cap_ = true;
  bool is_in_background_ = false;
  std::optional<Itinerary> itinerary_;

  // Of the last attempt.
  std::shared_ptr<const Target> attempted_;
  std::optional<Relay> attempt_;
  Entry entry_;
  Recording recording_;
};

}  // namespace weir
