#include "http/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cerrno>
#include <new>
#include <stdexcept>
#include <system_error>

#include "http/socket.h"

namespace weir::http {
namespace {

constexpr std::size_t kRecordBytes = SSL3_RT_MAX_PLAIN_LENGTH;

std::string take_openssl_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return describe_errno(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "unknown error" : reason;
}

TlsContext make_context(const SSL_METHOD* method) {
  TlsContext context{SSL_CTX_new(method), SSL_CTX_free};
  if (!context) throw std::bad_alloc{};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // Many peers close without a goodbye. HTTP's own framing shows whether a message is whole.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_read_ahead(context.get(), 1);  // One system call a record, not two.
  return context;
}

// Made on first use, because reading the roots takes longer than the rest of start-up.
SSL_CTX* client_context() {
  static const TlsContext context = [] {
    TlsContext made = make_context(TLS_client_method());
    SSL_CTX_set_verify(made.get(), SSL_VERIFY_PEER, nullptr);
    errno = 0;
    SSL_CTX_set_default_verify_paths(made.get());
    // OpenSSL would go on without roots, for good. This way the next call tries again.
    if (errno == EMFILE || errno == ENFILE) {
      throw std::system_error{errno, std::generic_category(), "cannot read the TLS roots"};
    }
    return made;
  }();
  return context.get();
}

}  // namespace

Result<TlsContext> load_server_identity(const std::string& certificate_file,
                                        const std::string& key_file) {
  const auto unusable = [](std::string_view what, const std::string& file) {
    return Error{Cause::internal,
                 fmt::format("cannot use the TLS {} \"{}\": {}", what, file, take_openssl_error())};
  };
  TlsContext context = make_context(TLS_server_method());
  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1) {
    return unusable("certificate", certificate_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return unusable("key", key_file);
  }
  return context;
}

TlsSession::TlsSession(int fd, SSL_CTX* context) : ssl_{SSL_new(context), SSL_free} {
  if (!ssl_ || SSL_set_fd(ssl_.get(), fd) != 1) throw std::bad_alloc{};
}

std::unique_ptr<TlsSession> TlsSession::serve(int fd, const TlsContext& identity) {
  auto session = std::make_unique<TlsSession>(fd, identity.get());
  SSL_set_accept_state(session->ssl_.get());
  return session;
}

std::unique_ptr<TlsSession> TlsSession::connect(int fd, const std::string& host) {
  auto session = std::make_unique<TlsSession>(fd, client_context());
  SSL* ssl = session->ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // This takes an IP address too.
  if (SSL_set1_host(ssl, host.c_str()) != 1) throw std::runtime_error{take_openssl_error()};
  if (!is_ip_address(host)) SSL_set_tlsext_host_name(ssl, host.c_str());
  return session;
}

Io TlsSession::shake_hands() {
  ERR_clear_error();
  return outcome(SSL_do_handshake(ssl_.get()));
}

Transfer TlsSession::read(std::span<char> into) {
  ERR_clear_error();
  Transfer transfer;
  transfer.io = outcome(SSL_read_ex(ssl_.get(), into.data(), into.size(), &transfer.bytes));
  return transfer;
}

Transfer TlsSession::write(std::span<const std::string_view> pieces) {
  // Small pieces are joined, or each would cost a record and a system call.
  std::array<char, kRecordBytes> joined;  // NOLINT(*-member-init): filled before it is read.
  std::string_view record = pieces.front().substr(0, kRecordBytes);
  if (pieces.size() > 1 && record.size() < kRecordBytes) {
    std::size_t size = 0;
    for (const auto piece : pieces) size += piece.copy(joined.data() + size, kRecordBytes - size);
    record = {joined.data(), size};
  }
  ERR_clear_error();
  Transfer transfer;
  transfer.io = outcome(SSL_write_ex(ssl_.get(), record.data(), record.size(), &transfer.bytes));
  return transfer;
}

bool TlsSession::has_buffered_input() const { return SSL_has_pending(ssl_.get()) == 1; }

void TlsSession::say_goodbye() {
  if (failure_.empty() && SSL_is_init_finished(ssl_.get()) == 1) SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

Io TlsSession::outcome(int returned) {
  if (returned == 1) return Io::done;
  const int system_error = errno;
  switch (SSL_get_error(ssl_.get(), returned)) {
    case SSL_ERROR_WANT_READ:
      return Io::wants_read;
    case SSL_ERROR_WANT_WRITE:
      return Io::wants_write;
    case SSL_ERROR_ZERO_RETURN:
      failure_ = "the connection was closed";
      return Io::closed;
    case SSL_ERROR_SYSCALL:
      failure_ = describe_errno(system_error);
      return Io::failed;
    default:
      failure_ = take_openssl_error();
      if (const auto verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        failure_.append(": ").append(X509_verify_cert_error_string(verdict));
      }
      return Io::failed;
  }
}

}  // namespace weir::http
