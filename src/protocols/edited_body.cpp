#include "protocols/edited_body.h"

#include <algorithm>

#include "protocols/request_fields.h"

namespace weir {
namespace {

void ask_for_usage(const Request& request, Splices& splices) {
  const Layout& layout = request.layout;
  if (layout.stream_options.empty()) {
    splices.add_member(request.body, R"("stream_options":{"include_usage":true})");
  } else if (layout.stream_options == "null") {
    splices.replace(layout.stream_options, R"({"include_usage":true})");
  } else if (layout.include_usage.empty()) {
    splices.add_member(layout.stream_options, R"("include_usage":true)");
  } else {
    splices.replace(layout.include_usage, "true");
  }
}

const Cap* own_cap(const Request& request, std::string_view field) {
  const auto& caps = request.layout.caps;
  const auto* found = std::ranges::find_if(
      caps, [&](const Cap& cap) { return cap.kind == Cap::Kind::own && cap.field == field; });
  return found == caps.end() ? nullptr : found;
}

}  // namespace

void impose_cap(const Request& request, std::int64_t tokens, std::string_view chat_cap_field,
                Splices& splices) {
  const bool provider_chooses = request.protocol == Protocol::chat && !chat_cap_field.empty();
  const std::string_view field =
      provider_chooses ? chat_cap_field : format_of(request.protocol).cap_field;
  if (field.empty()) return;

  // OpenAI obeys or refuses max_tokens, but Ollama ignores max_completion_tokens without a word.
  const Cap* obeyed = own_cap(request, "max_tokens");
  if (obeyed == nullptr || !obeyed->tokens) obeyed = own_cap(request, field);
  if (obeyed == nullptr) {
    obeyed = own_cap(request, "max_completion_tokens");
    if (obeyed != nullptr) {
      splices.replace(obeyed->name, splices.keep('"' + std::string{field} + '"'));
    } else {
      splices.add_member(request.body, splices.keep(json_member(field, std::to_string(tokens))));
    }
  }
  for (const Cap& cap : request.layout.caps) {
    if (cap.kind == Cap::Kind::advisor) continue;
    const bool fills_null = obeyed != nullptr && !obeyed->tokens;
    if (fills_null && &cap != obeyed && cap.kind == Cap::Kind::own) {
      splices.replace(cap.value, "null");  // OpenAI refuses a call with both caps.
    } else if (cap.tokens > tokens || (&cap == obeyed && fills_null)) {
      splices.replace(cap.value, splices.keep(std::to_string(tokens)));
    }
  }
}

EditedBody::EditedBody(const Request& request, const Edits& edits) {
  if (!edits.model_json.empty() && request.layout.model != edits.model_json) {
    splices_.replace(request.layout.model, edits.model_json);
  }
  if (request.stream && !request.wants_usage) ask_for_usage(request, splices_);
  std::optional<std::int64_t> cap = edits.lowered_cap;
  if (!cap && edits.cap_must_hold) cap = request.cap();
  if (cap) impose_cap(request, *cap, edits.chat_cap_field, splices_);
  pieces_ = splices_.apply_to(request.body);
}

}  // namespace weir
