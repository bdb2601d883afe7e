#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

using Digest = std::array<char, 32>;
inline std::string_view bytes_of(const Digest& digest) { return {digest.data(), digest.size()}; }

Digest sha256(std::string_view data);
Digest hmac_sha256(std::string_view secret, std::string_view data);
std::string random_bytes(std::size_t count);
std::string to_hex(std::string_view bytes);

// AES-256-GCM with a random nonce. unseal is empty if the secret or the data is wrong.
std::string seal(const Digest& secret, std::string_view plain);
std::optional<std::string> unseal(const Digest& secret, std::string_view sealed);

}  // namespace weir
