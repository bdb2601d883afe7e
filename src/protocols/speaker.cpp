#include "protocols/speaker.h"

#include "protocols/json_tree.h"

namespace weir {

Speaker speaker_of(const Json& message, std::string_view role, std::string_view type) {
  if (role == "system" || role == "developer") return Speaker::instruction;
  if (role == "user") {
    for (const Json& block : message["content"]) {
      if (block["tool_use_id"].exists()) return Speaker::result;
    }
    return Speaker::user;
  }
  const bool is_result = role == "tool" || role == "function" || type.ends_with("_output") ||
                         type == "mcp_approval_response";
  return is_result ? Speaker::result : Speaker::reply;
}

}  // namespace weir
