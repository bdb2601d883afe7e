#pragma once

#include "accounts/caller.h"
#include "accounts/fields.h"

// The stretch of time that a query about usage asks for.
namespace weir::api {

// That of the narrowest owner with a plan, since its days are the ones that the caller lives by.
const Calendar& calendar_of(const Parties& parties);

// Reads `from` and `to`, or `start_date` and `end_date`. By default the span ends at `end`, and is
// `length` long.
Window read_span(Fields& query, const Calendar& calendar, Time end, Micros length);

}  // namespace weir::api
