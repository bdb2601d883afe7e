#pragma once

#include "diagnosis/charge.h"
#include "diagnosis/recent_table.h"
#include "protocols/request_shape.h"

namespace weir {

// Calls that were taken for ordinary, and that later ones may show to be part of a pattern.
class Suspects {
 public:
  void add(Time admitted, const Amount& amount);
  // Empties it. Calls of an earlier bucket are left out, since they are not in this one's sums.
  Amount convict(Time admitted);

 private:
  Time bucket_;
  Amount amount_;
};

// Recognises calls that are the same as a recent one, or nearly.
class Repeats {
 public:
  enum class Kind : std::uint8_t {
    first,
    needed,  // Every earlier copy failed, and cost nothing.
    backing_off,
    storm,
    polling,  // At a steady pace, too slow for a storm.
  };

  struct Copy {
    Kind kind = Kind::first;
    Amount earlier;  // A copy that seemed to be backing off, and was not.
  };

  // `request` is a hash of the request and of who sent it.
  Copy add_exact(std::uint64_t request, const Charge& charge);
  // The conversation of a recent call that was nearly the same, or 0. `shares_prefix` is whether
  // most of the prompt has been sent before.
  std::uint32_t add_near(std::uint64_t caller, const RequestShape::Head& head, Time admitted,
                         bool shares_prefix);

 private:
  struct Series {
    Time last_ended;
    Micros last_wait{0};
    std::uint32_t copies = 0;
    bool was_paid = false;
    Suspects suspects;
  };

  struct Ending {
    EndingSketch sketch;
    Time admitted;
    std::uint32_t conversation = 0;
    std::uint16_t replies = 0;
  };

  static Kind pace_of(const Series& series, Micros wait);
  static bool are_alike(const Ending& earlier, const RequestShape::Head& head, bool shares_prefix);

  RecentTable<Series> series_{1U << 15U};
  RecentTable<Ending> endings_{1U << 15U};
};

}  // namespace weir
