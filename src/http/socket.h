#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/result.h"

namespace weir::http {

// An IPv4 or IPv6 address with a port.
struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] std::uint16_t port() const;
  void set_port(std::uint16_t port);
  bool operator==(const Address& other) const;
};

bool is_ip_address(const std::string& host);

// Every address of a host, best first. Blocks, unless the host is an IP address.
Result<std::vector<Address>> resolve(const std::string& host, std::uint16_t port);

// What strerror says.
std::string describe_errno(int number);

// Owns a non-blocking TCP socket that sends without delay.
class Socket {
 public:
  // The error is an errno.
  using Opened = boost::system::result<Socket, int>;

  static Opened listen(const Address& address);
  // The socket turns writable when the attempt has ended.
  static Opened start_connecting(const Address& address);
  [[nodiscard]] Opened accept() const;

  Socket(Socket&& other) noexcept : fd_{other.release()} {}
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  [[nodiscard]] int fd() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  [[nodiscard]] Address local_address() const;

 private:
  explicit Socket(int fd) : fd_{fd} {}
  static Socket open(const Address& address);

  int fd_;
};

}  // namespace weir::http
