#pragma once

#include <optional>

#include "protocols/json_tree.h"
#include "protocols/request_fields.h"

namespace weir {

// Sorts the content of a message into text and media. Everything is text unless it lies just where
// the protocol puts a medium's data and is base64, so text cannot be passed off as media.
class PromptWalk {
 public:
  struct Found {
    Media::Kind kind;
    Media::Detail detail;
    const std::optional<InlineData>& data;
  };

  PromptWalk(const RequestFormat& format, StrictFinder& find) : format_{format}, find_{find} {}
  virtual ~PromptWalk() = default;

  // A text, a message, a block or a list of them.
  void walk(const Json& content);

 protected:
  virtual void on_text(const Json& /*string*/) {}
  // JSON that the model is shown with its keys, but for `except`, which may lie inside it.
  virtual void on_structure(const Json& /*value*/, const Json& /*except*/) {}
  virtual void on_text_file(const InlineData& /*file*/) {}
  virtual void on_media(const Found& /*media*/, std::size_t /*base64_bytes*/) {}
  virtual void on_cache_marker(const Json& /*marker*/) {}

 private:
  // Both give the value that they dealt with, if any.
  const Json& walk_media(const Json& block, std::string_view type);
  const Json& walk_shape(const Json& block, const MediaShape& shape);
  void walk_members(const Json& block, const Json& done);

  const RequestFormat& format_;
  StrictFinder& find_;
};

}  // namespace weir
