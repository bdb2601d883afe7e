#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "protocols/request.h"
#include "protocols/splices.h"

namespace weir {

struct Edits {
  std::string_view model_json;      // The provider's name for the model, quoted.
  std::string_view chat_cap_field;  // The one that the provider obeys in chat calls.
  std::optional<std::int64_t> lowered_cap;
  bool cap_must_hold = false;  // A hard quota counts on it.
};

// The caller's bytes with weir's changes spliced in, and usage asked for where a stream needs that.
// Nothing is copied or written anew, so whatever weir does not know passes through as it came.
class EditedBody {
 public:
  EditedBody(const Request& request, const Edits& edits);
  [[nodiscard]] std::span<const std::string_view> pieces() const { return pieces_; }

 private:
  Splices splices_;
  Splices::Pieces pieces_;
};

// Lowers every cap above `tokens` but an advisor's, and sees that the provider obeys one of them.
void impose_cap(const Request& request, std::int64_t tokens, std::string_view chat_cap_field,
                Splices& splices);

}  // namespace weir
