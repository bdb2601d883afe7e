#pragma once

#include "protocols/request.h"
#include "protocols/splices.h"

namespace weir {

struct Trimmed {
  std::int64_t messages = 0;
  std::int64_t tokens = 0;
  std::string_view anthropic_beta;  // One that the trimmed body needs.
};

// Drops the oldest turns until the input fits the budget, or as many as can go.
Trimmed trim(const Request& request, const ModelTraits& model, std::int64_t budget,
             Splices& splices);

}  // namespace weir
