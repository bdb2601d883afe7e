#pragma once

#include <optional>
#include <string>

#include "core/crypto.h"
#include "core/units.h"
#include "counters/counters.h"
#include "http/exchange.h"
#include "storage/store.h"

namespace weir {

// A successful response, as its caller got it.
struct Recording {
  static constexpr std::size_t kBytesMax = std::size_t{32} << 20U;

  std::string request_id;
  bool is_stream = false;
  bool is_too_large = false;
  std::string body;

  void add(std::string_view bytes);
};

// Responses to calls that carry an Idempotency-Key, kept for a day. Thread-safe.
class Replays {
 public:
  // The sole right to run one such call on any node, for as long as it lives.
  class Turn {
   public:
    // `secret` is the caller's key, without which what is stored cannot be read.
    Turn(Replays& replays, OwnerId key, std::string_view secret, std::string_view idempotency_key,
         const Digest& body_digest);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Waits for a twin that is running. Gives the response to replay, or nothing if this call is to
    // run.
    Task<Result<std::optional<Recording>>> begin(const http::Exchange& exchange);
    // The job that stores the response, for the transaction of its charge.
    [[nodiscard]] absl::AnyInvocable<void(Transaction&)> keep(const Recording& recording) const;
    // For a call whose charge comes later.
    Task<Result<>> keep_now(const Recording& recording) const {
      return replays_.store_.append(keep(recording));
    }

   private:
    [[nodiscard]] Result<std::optional<Recording>> open(std::string_view sealed) const;

    Replays& replays_;
    Digest name_;
    Digest secret_;
    Digest body_digest_;
    Claim sole_right_;
  };

  Replays(Store& store, Counters& counters, const Clock& clock)
      : store_{store}, counters_{counters}, clock_{clock} {}

  Task<Result<>> forget_old(Time now);

 private:
  Store& store_;
  Counters& counters_;
  const Clock& clock_;
};

}  // namespace weir
