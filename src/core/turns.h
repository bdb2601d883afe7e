#pragma once

// The kernel lets a busy thread keep its core for several milliseconds, which every call on a loop
// that shares the core would wait.
namespace weir {

// Marks this thread as one whose work can wait.
void take_short_turns();

// For long work to call at least every 0.2 ms. Such a thread lets the others run if its turn is
// over.
void give_way();

}  // namespace weir
