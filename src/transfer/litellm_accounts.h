#pragma once

#include <set>

#include "accounts/record.h"
#include "transfer/litellm_tables.h"

// LiteLLM's rows as weir's accounts.
namespace weir {

// What the operator should know of one account, or of the whole import.
struct ImportRemark {
  enum class Weight : std::uint8_t { note, blocked, left_out };
  Weight weight = Weight::note;
  std::string account;  // "key ci-bot". Empty: the whole import.
  std::string text;
  std::set<std::string> restrictions;  // That it is blocked for.
};

struct IncomingAccount {
  Kind kind = Kind::key;
  std::string name;
  // As the API takes them, and besides: a key's `expires` and `key_name`, and a team's `members`.
  json::object fields;
  Nanodollars spend = 0;
  std::string spend_period;  // A budget_duration. Empty: since it was made.
  Time created_at = kEpoch;

  [[nodiscard]] std::string text() const;  // "key ci-bot"
};

struct Incoming {
  std::string source;
  std::vector<IncomingAccount> accounts;  // Each after those that it names.
  std::vector<ImportRemark> remarks;
};

// An account with a restriction that weir cannot enforce comes blocked, unless that is `ignored`.
Incoming translate_litellm(const LitellmTables& tables, const std::set<std::string>& ignored,
                           Time now);

}  // namespace weir
