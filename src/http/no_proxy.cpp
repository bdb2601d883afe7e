#include "http/no_proxy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "http/socket.h"

namespace weir::http {
namespace {

constexpr std::string_view kLoopback = "localhost,127.0.0.0/8,::1,0.0.0.0,::,";

bool in_range(const std::string& host, absl::string_view range) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(range, '/');
  const int family = parts.first.find(':') == std::string::npos ? AF_INET : AF_INET6;
  std::array<unsigned char, 16> network{};
  std::array<unsigned char, 16> address{};
  unsigned bits = 128;
  if (::inet_pton(family, parts.first.c_str(), network.data()) != 1 ||
      ::inet_pton(family, host.c_str(), address.data()) != 1 ||
      (!parts.second.empty() && !absl::SimpleAtoi(parts.second, &bits))) {
    return false;
  }
  for (unsigned bit = 0; bit < std::min(bits, 128U); ++bit) {
    if (((network[bit / 8] ^ address[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool in_domain(absl::string_view host, absl::string_view domain) {
  absl::ConsumePrefix(&domain, "*");
  absl::ConsumePrefix(&domain, ".");
  return absl::ConsumeSuffix(&host, domain) && (host.empty() || host.back() == '.');
}

bool names(absl::string_view entry, const HostPort& server) {
  if (entry == "*") return true;
  if (absl::StartsWith(entry, "[") || std::ranges::count(entry, ':') == 1) {
    absl::ConsumeSuffix(&entry, ":" + std::to_string(server.port));
  }
  if (absl::ConsumePrefix(&entry, "[") && !absl::ConsumeSuffix(&entry, "]")) return false;
  return is_ip_address(server.host) ? in_range(server.host, entry) : in_domain(server.host, entry);
}

}  // namespace

bool bypasses_proxy(const HostPort& server, std::string_view no_proxy) {
  const std::string list = absl::AsciiStrToLower(std::string{kLoopback}.append(no_proxy));
  const auto entries = absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty{});
  return std::any_of(entries.begin(), entries.end(),
                     [&](absl::string_view entry) { return names(entry, server); });
}

}  // namespace weir::http
