#include "http/event_loop.h"

#include <exception>

#include "http/reactor.h"

namespace weir::http {
namespace {

Task<> run_then_stop(const std::function<Task<>()>& make_task, std::exception_ptr& exception) {
  try {
    co_await make_task();
  } catch (...) {
    exception = std::current_exception();
  }
  Reactor::current().stop();
}

}  // namespace

void run_on_new_loop(const std::function<Task<>()>& make_task) {
  std::exception_ptr exception;
  Reactor::make()->run([&] { spawn(run_then_stop(make_task, exception)); });
  if (exception) std::rethrow_exception(exception);
}

}  // namespace weir::http
