#pragma once

#include "protocols/prompt_walk.h"
#include "protocols/request.h"

namespace weir {

// Notes in a request where its input lies and what media it carries, without counting text.
class PromptSurvey final : PromptWalk {
 public:
  PromptSurvey(Request& request, StrictFinder& find)
      : PromptWalk{format_of(request.protocol), find}, request_{request}, find_{find} {}

  void add(PromptPart::Kind kind, const Json& value);
  void on_cache_marker(const Json& marker) override;

 private:
  void note_message(const Json& message);
  void on_media(const Found& found, std::size_t base64_bytes) override;

  Request& request_;
  StrictFinder& find_;
};

}  // namespace weir
