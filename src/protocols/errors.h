#pragma once

#include <string>
#include <string_view>

#include "core/result.h"
#include "core/task.h"
#include "http/exchange.h"

// The one place where an Error becomes HTTP.
namespace weir {

int status_of(Cause cause);
std::string_view code_of(Cause cause);  // OpenAI's error.code.
std::string error_body(const Error& error);

// Answers with the error in OpenAI's shape, adding its retry hints to `headers`.
Task<> send_error(http::Exchange& exchange, Error error, http::HeaderLines headers);

// The key in Authorization, or in one of the other headers that LiteLLM accepts.
std::string_view presented_key(const http::Headers& headers);

}  // namespace weir
