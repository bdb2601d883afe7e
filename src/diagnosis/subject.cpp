#include "diagnosis/subject.h"

#include <xxhash.h>

namespace weir {

std::int64_t Subject::id_of_plan(std::string_view name) {
  return kNobody - 1 - static_cast<std::int64_t>(XXH3_64bits(name.data(), name.size()) >> 2U);
}

}  // namespace weir
