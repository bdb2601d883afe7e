#pragma once

#include <string>

#include "accounts/editor.h"

namespace weir {

struct IssuedKey {
  Record record;
  std::string secret;  // Shown once, and never stored.
};

// `given` holds the fields of /key/generate.
Result<IssuedKey> create_key(Editor& editor, const json::object& given);
// Gives the key a new secret under the same id. `given` may also hold new_key and grace_period.
Result<IssuedKey> regenerate_key(Editor& editor, const Record& key, json::object given);

// From `duration`; kNever if that is absent, null or "-1".
Result<Time> read_key_expiry(const json::object& given, Time now);

}  // namespace weir
