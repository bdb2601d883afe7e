#pragma once

#include <cstdint>

#include "accounts/record.h"

// Which fields each kind of record takes, and what becomes of them.
namespace weir {

enum class Place : std::uint8_t {
  settings,      // Stored and enforced.
  subscription,  // Stored and enforced, as a function of the clock.
  details,       // Stored and shown.
  request,       // Acted on, and not stored.
  creation,      // The same, but only when the record is made.
  refused,       // LiteLLM has it and weir does not, so only a blank value is taken.
};

Error spend_is_fixed();

// Checks each given field by itself. An unknown one is refused.
Result<> check_fields(Kind kind, const json::object& given, bool creating);
// Sets the given fields that are stored; a blank value clears one.
void merge_fields(Kind kind, const json::object& given, json::object& fields);
// In a fixed order, so that equal settings have equal text.
json::object fields_in(Kind kind, const json::object& fields, Place place);
// Every field that the kind stores, those not set as null or empty.
json::object shown_fields(Kind kind, const json::object& fields);

}  // namespace weir
