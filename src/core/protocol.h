#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace weir {

// The wire protocols of model calls. Each passes through natively. Stored by number.
enum class Protocol : std::uint8_t { chat, completions, embeddings, responses, messages };

inline constexpr std::array<std::string_view, 5> kProtocolNames{"chat", "completions", "embeddings",
                                                                "responses", "messages"};

inline std::string_view name_of(Protocol protocol) {
  return kProtocolNames.at(static_cast<std::size_t>(protocol));
}

class ProtocolSet {
 public:
  constexpr ProtocolSet(std::initializer_list<Protocol> protocols = {}) {
    for (const Protocol protocol : protocols) add(protocol);
  }
  constexpr void add(Protocol protocol) { bits_ |= bit(protocol); }
  [[nodiscard]] constexpr bool has(Protocol protocol) const { return (bits_ & bit(protocol)) != 0; }

 private:
  static constexpr unsigned bit(Protocol protocol) { return 1U << static_cast<unsigned>(protocol); }
  unsigned bits_ = 0;
};

inline constexpr std::array kProtocols{Protocol::chat, Protocol::completions, Protocol::embeddings,
                                       Protocol::responses, Protocol::messages};
inline constexpr ProtocolSet kEveryProtocol{Protocol::chat, Protocol::completions,
                                            Protocol::embeddings, Protocol::responses,
                                            Protocol::messages};

// Its route, after /v1.
inline std::string_view path_of(Protocol protocol) {
  constexpr std::array<std::string_view, 5> kPaths{"/chat/completions", "/completions",
                                                   "/embeddings", "/responses", "/messages"};
  return kPaths.at(static_cast<std::size_t>(protocol));
}

}  // namespace weir
