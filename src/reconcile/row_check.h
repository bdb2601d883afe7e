#pragma once

#include "reconcile/price_check.h"
#include "reconcile/request_log.h"

namespace weir::reconcile {

// Compares a call with its row in a log: its tokens, then its model, then its cost. What it finds
// is bookable only if it is sure that the row is the call's.
void check_against_row(Run& run, PriceCheck& prices, const RequestLog& log,
                       const RequestLog::Row& row, const Charge& charge, bool is_sure);

}  // namespace weir::reconcile
