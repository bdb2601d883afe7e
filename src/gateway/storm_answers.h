#pragma once

#include <array>
#include <memory>
#include <string>

#include "core/protocol.h"
#include "core/result.h"
#include "core/units.h"
#include "http/instant.h"
#include "http/message.h"

namespace weir {

// Keeps, for a few milliseconds, the refusal given to a caller that retries without pause, so that
// the next ones are neither read nor worked out. Only for a refusal that no body could change.
// One a loop.
class StormAnswers {
 public:
  // All that such a refusal depends on, but for time.
  struct Subject {
    OwnerId key = kNobody;
    std::uint64_t revision = 0;  // Of the accounts.
    Protocol protocol = Protocol::chat;
    Priority priority = Priority::normal;
    Cause cause = Cause::internal;

    bool operator==(const Subject&) const = default;
  };

  struct Answer {
    http::HeaderLines headers;  // Without the request's id.
    std::string body;
    std::string model;
  };

  static StormAnswers& of_this_loop();

  [[nodiscard]] std::shared_ptr<const Answer> find(const Subject& subject, Time now) const;
  // Counts a refusal that had to be worked out. True if it is one of a storm, and so worth keeping.
  bool note_refusal(const Subject& subject);
  void keep(const Subject& subject, Answer answer, Time true_until);

 private:
  struct Slot {
    Subject subject;
    http::Instant expires;
    Time true_until;
    int refusals = 0;
    std::shared_ptr<const Answer> answer;
  };

  static constexpr std::size_t kSlots = 256;
  static std::size_t index_of(const Subject& subject);

  std::array<Slot, kSlots> slots_;
};

}  // namespace weir
