#pragma once

#include "reconcile/scan.h"

namespace weir::reconcile {

// Checks that the stored rollups of a span of whole buckets are the sums of its entries, and if
// asked repairs them. Gives the stretch in which all entries of the span lie.
Task<Stretch> check_rollups(Run& run, Span span);

}  // namespace weir::reconcile
