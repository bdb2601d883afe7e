#pragma once

#include <initializer_list>
#include <string_view>

#include "http/buffer.h"

namespace weir::http {

// Puts the status line, Date, `lines` and the blank line into a new `buffer`.
std::string_view write_response_head(Buffer& buffer, int status,
                                     std::initializer_list<std::string_view> lines);

}  // namespace weir::http
