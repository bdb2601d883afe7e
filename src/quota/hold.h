#pragma once

#include <optional>
#include <string>

#include "accounts/caller.h"
#include "core/request_id.h"
#include "limits/claim.h"

namespace weir {

class Bookkeeper;

// One call's claims on every limit that applies to it. Whatever is still held when it is destroyed
// is given back, so no path can leak a hold. After a refusal or a charge it keeps the readings.
class Hold {
 public:
  Hold(Bookkeeper& bookkeeper, Parties parties, std::string_view model,
       std::string_view session = {})
      : parties{std::move(parties)}, model{model}, session{session}, bookkeeper_{bookkeeper} {
    this->parties.join_session(session);
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold();

  // Once it is charged: the most cached tokens that any of its limits left out.
  [[nodiscard]] std::int64_t cached_discount() const;

  Parties parties;
  std::string model;
  std::string session;
  Claims claims;

  // Set on admission.
  bool admitted = false;
  RequestId id;
  std::optional<std::int64_t> lowered_cap;  // The call must not be sent with a higher one.
  bool past_soft_limit = false;

 private:
  Bookkeeper& bookkeeper_;
};

}  // namespace weir
