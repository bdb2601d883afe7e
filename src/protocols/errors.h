#pragma once

#include <string>
#include <string_view>

#include "core/protocol.h"
#include "core/result.h"
#include "core/task.h"
#include "http/exchange.h"

// The one place where an Error becomes HTTP.
namespace weir {

int status_of(Cause cause);
std::string_view code_of(Cause cause);       // OpenAI's error.code.
std::string error_body(const Error& error);  // In OpenAI's shape.
// Only Anthropic's shape holds the request's id, which may be empty.
std::string error_body(Protocol protocol, const Error& error, std::string_view request_id);
// The whole event that ends a stream so that the protocol's SDKs throw. They take a stream that
// simply stops for a complete one. `code` is a provider's own, which Codex acts on.
std::string error_event(Protocol protocol, const Error& error, std::string_view code = {});

// Adds the error's content type and retry hints.
void add_error_headers(http::HeaderLines& headers, const Error& error);
// Answers with the error in the protocol's shape, adding its retry hints to `headers`.
Task<> send_error(http::Exchange& exchange, Error error, http::HeaderLines headers,
                  Protocol protocol = Protocol::chat, std::string_view request_id = {});

}  // namespace weir
