#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::http {

// How one attempt at I/O went. No attempt blocks.
enum class Io : std::uint8_t { done, wants_read, wants_write, closed, failed };

struct Transfer {
  Io io = Io::done;
  std::size_t bytes = 0;
};

// Why waiting for a peer, or for a part of its message, came to nothing.
enum class Fault : std::uint8_t {
  none,
  closed,  // In order.
  broken,  // By a reset or an error in TLS.
  timed_out,
  cancelled,
  malformed,
  head_too_large,
  body_too_large,
  no_memory,
};

}  // namespace weir::http
