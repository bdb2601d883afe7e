#pragma once

#include <string_view>

#include "core/loop.h"
#include "core/result.h"
#include "core/task.h"
#include "http/message.h"

namespace weir::http {

// One request to the server and its response. Views stay valid until the handler returns.
//
// Sending waits while the caller reads slowly, and gives false once the caller has left or has
// stalled past the timeout. A handler may answer without reading the body. If it returns with a
// stream unfinished, the connection is cut so that the caller cannot take it for complete.
class Exchange {
 public:
  virtual ~Exchange() = default;

  [[nodiscard]] virtual std::string_view method() const = 0;
  [[nodiscard]] virtual std::string_view path() const = 0;   // Still percent-encoded.
  [[nodiscard]] virtual std::string_view query() const = 0;  // Likewise; without the "?".
  [[nodiscard]] virtual const Headers& headers() const = 0;

  // The whole body, followed by kBodyPadding. Sends "100 Continue" if the caller waits for it.
  // Fails with body_too_large, request_timeout, invalid_request or caller_left.
  virtual Task<Result<std::string_view>> read_body(std::size_t max_bytes) = 0;
  // Has read_body fail with overloaded rather than take the process's large buffers past this.
  virtual void keep_within(std::int64_t buffer_budget) = 0;
  // In place of read_body, the next piece of a body too long to keep. It lasts until the next call,
  // and is empty at the end.
  virtual Task<Result<std::string_view>> read_body_piece(std::size_t max_total_bytes) = 0;

  // Gives back the memory of what read_body gave, before the handler returns.
  virtual void free_body() = 0;

  virtual Task<bool> respond(int status, const HeaderLines& headers, std::string_view body) = 0;

  // The head goes out with the first write, which may be empty.
  virtual void start_stream(int status, const HeaderLines& headers) = 0;
  virtual Task<bool> write(std::string_view data) = 0;
  virtual Task<bool> finish_stream(std::string_view last) = 0;

  // True once the caller has hung up, or the server has given up draining this call.
  [[nodiscard]] virtual bool caller_left() const = 0;
  // Runs `job` once, from the loop, when that happens. It replaces any earlier job; null clears.
  virtual void on_caller_left(Job job) = 0;
  // For a stream with no end: its caller counts as having left as soon as the server drains.
  virtual void leave_on_drain() = 0;
};

}  // namespace weir::http
