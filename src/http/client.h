#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/result.h"
#include "core/task.h"
#include "http/message.h"

namespace weir::http {

// A checked http or https URL, with the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for
// it. Immutable, so all threads can share it. Each loop pools connections by origin.
class Endpoint;
Result<std::shared_ptr<const Endpoint>> make_endpoint(std::string_view url);

struct ClientRequest {
  std::string_view method = "POST";
  const Endpoint* endpoint = nullptr;
  const HeaderLines* headers = nullptr;
  std::span<const std::string_view> body;  // Sent as one, without copying.
  Micros connect_timeout = std::chrono::seconds{10};
  Micros read_timeout = std::chrono::seconds{600};  // The longest silence.
};

// One request on a pooled connection of the current loop. The connection returns to the pool if
// the response was read to its end, and is closed otherwise, which cancels the provider's work.
//
// Errors are upstream_failed, upstream_timeout or, after cancel(), caller_left. Their messages
// name the cause and never hold a header or a URL's credentials.
class ClientCall {
 public:
  virtual ~ClientCall() = default;
  static std::unique_ptr<ClientCall> make();

  // Sends the request and reads the response's head. A pooled connection that the server had
  // closed is replaced; a request that the server may have begun to serve is never sent twice.
  virtual Task<Result<>> send(const ClientRequest& request) = 0;
  // Whether the server may have received the whole request.
  [[nodiscard]] virtual bool was_sent() const = 0;

  [[nodiscard]] virtual int status() const = 0;
  [[nodiscard]] virtual const Headers& headers() const = 0;  // Valid while this call lives.

  // Replaces the request's read_timeout for later reads.
  virtual void set_read_timeout(Micros /*timeout*/) {}
  // The whole body, followed by kBodyPadding and valid while this call lives.
  virtual Task<Result<std::string_view>> read_all(std::size_t max_bytes) = 0;
  // All of the body that has arrived, valid until the next read. Empty at the end.
  virtual Task<Result<std::string_view>> read_some() = 0;
  // Whether the body has been read to its end.
  [[nodiscard]] virtual bool finished() const = 0;

  // Fails the pending operation, from the loop, and every later one.
  virtual void cancel() = 0;
};

}  // namespace weir::http
