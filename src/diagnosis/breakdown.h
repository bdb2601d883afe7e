#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace weir {

struct Amount {
  std::int64_t requests = 0;
  std::int64_t tokens = 0;
  Nanodollars cost = 0;

  Amount& operator+=(const Amount& other) {
    requests += other.requests;
    tokens += other.tokens;
    add_money_to(cost, other.cost);
    return *this;
  }
  Amount operator-() const { return {-requests, -tokens, -cost}; }
  bool operator==(const Amount&) const = default;
};

inline Amount operator+(Amount left, const Amount& right) { return left += right; }

enum class Drain : std::uint8_t { amplification, reinjection, verbosity, retries, metering };
inline constexpr std::size_t kDrainCount = 5;

// Stored by number: add to the end only.
enum class Figure : std::uint8_t {
  total,

  // The tokens and money of these add up to the total.
  sub_calls,
  loops,
  resent,
  above_norm,
  cut_at_cap,
  repeats,
  corrected,
  uncorrected,
  ordinary,  // Its requests are the calls that have no cause.
  refunds,
  compensation,
  pending,  // Not classified yet.

  resent_cached,
  resent_uncached,
  saved_by_caching,
  saved_by_trimming,
  saved_by_cap,
  suggested_caps,  // One for each verbose call that had a norm.
};
inline constexpr std::size_t kFigureCount = static_cast<std::size_t>(Figure::suggested_caps) + 1;

// The input to which saved_by_trimming supposes that conversations are cut.
inline constexpr std::int64_t kSuggestedContextTokens = 32'000;

class Figures {
 public:
  Amount& operator[](Figure figure) { return amounts_[static_cast<std::size_t>(figure)]; }
  const Amount& operator[](Figure figure) const {
    return amounts_[static_cast<std::size_t>(figure)];
  }
  Figures& operator+=(const Figures& other);
  [[nodiscard]] Amount of(Drain drain) const;

 private:
  friend class Breakdown;
  std::array<Amount, kFigureCount> amounts_{};
};

// A session, or else a conversation that named none.
struct SessionName {
  OwnerId key = kNobody;
  std::string name;
  std::int64_t conversation = 0;

  auto operator<=>(const SessionName&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const SessionName& session) {
    return Hash::combine(std::move(hash), session.key, session.name, session.conversation);
  }
};

struct SessionUse {
  SessionName session;
  Amount amount;
};

// Calls at one stage of their conversations.
struct TurnUse {
  std::int64_t requests = 0;
  std::int64_t input = 0;
  std::int64_t resent = 0;
};

// Some entries' use, by cause. The figures are exact, and only the largest sessions are kept.
class Breakdown {
 public:
  // Turns 1, 2, 3 to 4, 5 to 8 and so on. The last has no end.
  static constexpr std::size_t kStages = 8;

  Figures figures;
  std::array<TurnUse, kStages> stages{};

  void add_turn(std::int64_t turn, const TurnUse& use);
  void add_session(SessionName session, const Figures& blamed);
  Breakdown& operator+=(const Breakdown& other);
  // The most tokens first.
  [[nodiscard]] std::vector<SessionUse> top_sessions(Drain drain, std::size_t count) const;

  [[nodiscard]] std::string encoded() const;
  void add_encoded(std::string_view bytes);

 private:
  using ByDrain = std::array<Amount, kDrainCount>;
  using Sessions = absl::flat_hash_map<SessionName, ByDrain>;
  using Ranked = std::vector<const Sessions::value_type*>;

  void add_session(SessionName session, const ByDrain& amounts);
  [[nodiscard]] Ranked largest(std::size_t drain, std::size_t count) const;
  [[nodiscard]] Ranked largest_of_each(std::size_t count) const;

  Sessions sessions_;
};

}  // namespace weir
