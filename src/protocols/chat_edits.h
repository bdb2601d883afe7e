#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protocols/chat_request.h"

namespace weir {

struct ChatEdits {
  std::string_view model_json;  // The provider's name for the model, quoted.
  std::string_view cap_field;   // The one that the provider obeys.
  std::optional<std::int64_t> lowered_cap;
  bool cap_must_hold = false;  // A hard quota counts on it.
};

// The caller's bytes with weir's changes spliced in, and usage asked for on a stream. Nothing is
// copied or written anew, so whatever weir does not know passes through as it came.
class EditedChatBody {
 public:
  EditedChatBody(const ChatRequest& request, const ChatEdits& edits);
  EditedChatBody(const EditedChatBody&) = delete;
  EditedChatBody& operator=(const EditedChatBody&) = delete;

  [[nodiscard]] std::span<const std::string_view> pieces() const { return pieces_; }

 private:
  struct Splice {
    std::string_view old_text;  // In the body. Empty inserts.
    std::string_view new_text;
  };

  void ask_for_usage(const ChatRequest& request);
  void edit_caps(const ChatRequest& request, const ChatEdits& edits);

  absl::InlinedVector<Splice, 6> splices_;
  std::string cap_value_;
  std::string cap_name_;
  std::string new_members_;
  absl::InlinedVector<std::string_view, 8> pieces_;
};

}  // namespace weir
