#include "quota/hold.h"

#include "quota/bookkeeper.h"

namespace weir {

Hold::~Hold() { bookkeeper_.release(claims); }

}  // namespace weir
