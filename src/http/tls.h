#pragma once

#include <openssl/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/result.h"
#include "http/io.h"

namespace weir::http {

// Settings that all threads share.
using TlsContext = std::shared_ptr<SSL_CTX>;

Result<TlsContext> load_server_identity(const std::string& certificate_file,
                                        const std::string& key_file);

// TLS on a non-blocking socket, which it does not own. It holds no buffer while idle.
class TlsSession {
 public:
  // The first read shakes hands.
  static std::unique_ptr<TlsSession> serve(int fd, const TlsContext& identity);
  // The peer must prove that it is `host`, by the system's roots or SSL_CERT_FILE.
  static std::unique_ptr<TlsSession> connect(int fd, const std::string& host);

  TlsSession(int fd, SSL_CTX* context);

  Io shake_hands();
  Transfer read(std::span<char> into);
  // Sends at most one record. After wants_write, call it again with the same bytes.
  Transfer write(std::span<const std::string_view> pieces);
  // Whether bytes have left the socket that read() has not given yet.
  [[nodiscard]] bool has_buffered_input() const;
  void say_goodbye();
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  Io outcome(int returned);

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  std::string failure_;
};

}  // namespace weir::http
