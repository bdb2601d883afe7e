#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

class Json;

// Whom a message, or an item of a Responses input, comes from. A result is a tool's.
enum class Speaker : std::uint8_t { instruction, user, reply, result };

// `role` and `type` are the message's members of those names.
Speaker speaker_of(const Json& message, std::string_view role, std::string_view type);

}  // namespace weir
