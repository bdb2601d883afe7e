#include "protocols/chat_edits.h"

#include <algorithm>

namespace weir {

EditedChatBody::EditedChatBody(const ChatRequest& request, const ChatEdits& edits) {
  const std::string_view body = request.body;
  if (request.model_value != edits.model_json) {
    splices_.push_back({request.model_value, edits.model_json});
  }
  if (request.stream && !request.wants_usage) ask_for_usage(request);
  edit_caps(request, edits);
  if (!new_members_.empty()) splices_.push_back({body.substr(body.rfind('}'), 0), new_members_});

  std::ranges::sort(splices_, {}, [](const Splice& splice) { return splice.old_text.data(); });
  const char* done = body.data();
  for (const auto& [old_text, new_text] : splices_) {
    pieces_.emplace_back(done, old_text.data());
    pieces_.push_back(new_text);
    done = old_text.data() + old_text.size();
  }
  pieces_.emplace_back(done, body.data() + body.size());
}

void EditedChatBody::ask_for_usage(const ChatRequest& request) {
  const std::string_view options = request.stream_options;
  if (options.empty()) {
    new_members_ += R"(,"stream_options":{"include_usage":true})";
  } else if (options == "null") {
    splices_.push_back({options, R"({"include_usage":true})"});
  } else if (!request.include_usage.empty()) {
    splices_.push_back({request.include_usage, "true"});
  } else {
    const std::string_view inside = request.body.substr(options.data() + 1 - request.body.data());
    const bool is_empty = inside[inside.find_first_not_of(" \t\r\n")] == '}';
    splices_.push_back(
        {options, is_empty ? R"({"include_usage":true)" : R"({"include_usage":true,)"});
  }
}

void EditedChatBody::edit_caps(const ChatRequest& request, const ChatEdits& edits) {
  const std::optional<std::int64_t> declared = request.cap();
  if (!edits.lowered_cap && !(declared && edits.cap_must_hold)) return;
  const std::int64_t cap = edits.lowered_cap.value_or(declared.value_or(0));
  cap_value_ = std::to_string(cap);
  cap_name_.append("\"").append(edits.cap_field).append("\"");

  const auto& caps = request.caps;
  const auto* obeyed = std::ranges::find(caps, edits.cap_field, &ChatRequest::Cap::field);
  // OpenAI obeys or refuses max_tokens, but Ollama ignores max_completion_tokens without a word.
  const auto* old_style = std::ranges::find(caps, "max_tokens", &ChatRequest::Cap::field);
  if (old_style != caps.end() && old_style->tokens > 0) obeyed = old_style;
  if (obeyed == caps.end()) {
    obeyed = std::ranges::find(caps, "max_completion_tokens", &ChatRequest::Cap::field);
    if (obeyed != caps.end()) splices_.push_back({obeyed->name, cap_name_});
  }
  if (obeyed == caps.end()) {
    new_members_.append(",").append(cap_name_).append(":").append(cap_value_);
  }
  for (const ChatRequest::Cap& each : caps) {
    if (each.tokens > cap || (&each == obeyed && each.tokens == 0)) {
      splices_.push_back({each.value, cap_value_});
    }
  }
}

}  // namespace weir
