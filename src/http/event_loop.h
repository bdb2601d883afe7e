#pragma once

#include <functional>

#include "core/task.h"

namespace weir::http {

// Runs one task to its end on a fresh loop on this thread, and rethrows what it throws. Tasks that
// it spawned and that are still waiting then never resume.
void run_on_new_loop(const std::function<Task<>()>& make_task);

}  // namespace weir::http
