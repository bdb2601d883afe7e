#include "http/socket.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

namespace weir::http {
namespace {

void turn_on(int fd, int level, int option) {
  const int on = 1;
  ::setsockopt(fd, level, option, &on, sizeof on);
}

}  // namespace

// The port lies at the same place in both families.
std::uint16_t Address::port() const {
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage)->sin_port);
}

void Address::set_port(std::uint16_t port) {
  reinterpret_cast<sockaddr_in*>(&storage)->sin_port = htons(port);
}

bool Address::operator==(const Address& other) const {
  return size == other.size && std::memcmp(&storage, &other.storage, size) == 0;
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

Result<std::vector<Address>> resolve(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return Error{Cause::upstream_failed,
                 fmt::format("cannot resolve {}: {}", host, ::gai_strerror(code))};
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{found, ::freeaddrinfo};
  std::vector<Address> addresses;
  for (; found != nullptr; found = found->ai_next) {
    Address address{.size = found->ai_addrlen};
    std::memcpy(&address.storage, found->ai_addr, address.size);
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
  }
  return addresses;
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

Socket Socket::open(const Address& address) {
  Socket socket{::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  // Accepted sockets inherit this.
  if (socket.fd_ >= 0) turn_on(socket.fd_, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

Socket::Opened Socket::listen(const Address& address) {
  constexpr int kBacklog = 65535;  // The kernel lowers it to its own limit.
  Socket socket = open(address);
  if (socket.fd_ < 0) return errno;
  turn_on(socket.fd_, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket.fd_, address.get(), address.size) != 0) return errno;
  if (::listen(socket.fd_, kBacklog) != 0) return errno;
  return socket;
}

Socket::Opened Socket::start_connecting(const Address& address) {
  Socket socket = open(address);
  if (socket.fd_ < 0) return errno;
  if (::connect(socket.fd_, address.get(), address.size) != 0 && errno != EINPROGRESS) return errno;
  return socket;
}

Socket::Opened Socket::accept() const {
  const int fd = ::accept4(fd_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (fd < 0) return errno;
  return Socket{fd};
}

Socket::~Socket() {
  if (fd_ >= 0) ::close(fd_);
}

Address Socket::local_address() const {
  Address address;
  ::getsockname(fd_, reinterpret_cast<sockaddr*>(&address.storage), &address.size);
  return address;
}

}  // namespace weir::http
