#pragma once

#include <functional>
#include <initializer_list>

namespace weir::http {

// Runs `handler` on the current loop for each of these signals, until the loop ends. For one loop
// of a process at a time. Throws if the kernel refuses.
void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

}  // namespace weir::http
