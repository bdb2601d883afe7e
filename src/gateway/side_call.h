#pragma once

#include "gateway/visit.h"

namespace weir {

// A call that runs no model, and so is not charged: a count of tokens, or something done with a
// stored response.
class SideCall final : public Visit {
 public:
  // `below` is the path after the protocol's own.
  static bool serves(Protocol protocol, std::string_view below);

  SideCall(Gateway& gateway, http::Exchange& exchange, Protocol protocol, std::string_view below)
      : Visit{gateway, exchange, protocol}, below_{below} {}

 private:
  [[nodiscard]] bool runs_a_model() const override { return false; }
  Task<Result<>> serve() override;
  Task<Result<>> count_tokens();
  Task<Result<>> use_stored_response();
  Task<Result<>> pass_on(Relay& relay, std::span<const std::string_view> body);

  std::string_view below_;
};

}  // namespace weir
