#pragma once

#include <boost/system/result.hpp>
#include <cstdint>
#include <string>

#include "core/time.h"

namespace weir {

// Why a call failed. protocols/errors.h maps each cause to a status and a code.
enum class Cause : std::uint8_t {
  invalid_request,
  invalid_key,
  forbidden,
  model_not_allowed,
  model_not_found,
  model_not_priced,
  not_found,
  method_not_allowed,
  request_timeout,
  conflict,
  body_too_large,
  headers_too_large,
  idempotency_mismatch,
  rate_limited,
  never_fits,
  quota_spent,
  caller_left,
  internal,
  not_implemented,
  upstream_failed,
  upstream_timeout,
  overloaded,
  storage_unavailable,
};

struct Error {
  Cause cause = Cause::internal;
  std::string message;  // Shown to the caller, so it holds no secret.
  std::string param;    // The field at fault, if one is.
  Micros retry_after{0};
};

template <typename T = void>
using Result = boost::system::result<T, Error>;

// A 400 whose message starts with the field's name: invalid("rpm_limit", "must be a number").
inline Error invalid(std::string_view field, std::string_view problem) {
  return {Cause::invalid_request, std::string{field}.append(" ").append(problem),
          std::string{field}};
}

// Found by Result::value(), which is only for results that cannot be errors.
[[noreturn]] void throw_exception_from_error(const Error& error, const boost::source_location&);

}  // namespace weir
