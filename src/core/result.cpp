#include "core/result.h"

#include <stdexcept>

namespace weir {

void throw_exception_from_error(const Error& error, const boost::source_location& /*where*/) {
  throw std::runtime_error{error.message};
}

}  // namespace weir
