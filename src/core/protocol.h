#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weir {

// The wire protocols of model calls. Each passes through natively. Stored by number.
enum class Protocol : std::uint8_t { chat, completions, embeddings, responses, messages };

inline constexpr std::array<std::string_view, 5> kProtocolNames{"chat", "completions", "embeddings",
                                                                "responses", "messages"};

inline std::string_view name_of(Protocol protocol) {
  return kProtocolNames.at(static_cast<std::size_t>(protocol));
}

}  // namespace weir
