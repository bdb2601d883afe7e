// Chat, completions and embeddings, from OpenAI and the servers that imitate it.
#include <bitset>

#include "protocols/json_response.h"
#include "protocols/padded_text.h"

namespace weir {
namespace {

constexpr int kOutputDepthMax = 4;
constexpr std::size_t kChoicesTalliedMax = 128;  // OpenAI's bound on `n`.

// NOLINTNEXTLINE(misc-no-recursion): bounded by kOutputDepthMax.
void read_output(ondemand::value& output, Findings& found, int depth) {
  if (depth > kOutputDepthMax) return;
  if (has_type(output, ondemand::json_type::string)) return found.add_text(output);
  if (has_type(output, ondemand::json_type::array)) {
    return for_each_item(output, [&](auto& item) { read_output(item, found, depth + 1); });
  }
  bool has_reasoning = false;
  for_each_field(output, [&](FieldName name, ondemand::value& value) {
    if (name == "content" || name == "tool_calls" || name == "function" ||
        name == "function_call" || name == "audio") {
      read_output(value, found, depth + 1);
    } else if (name == "arguments" || name == "name" || name == "refusal" || name == "text" ||
               name == "transcript") {
      found.add_text(value);
    } else if (name == "reasoning" || name == "reasoning_content") {
      // vLLM sends the same text under both names.
      if (has_reasoning) return found.varying.push_back(value.raw_json_token());
      const std::size_t texts = found.texts.size();
      found.add_text(value);
      has_reasoning = found.texts.size() > texts;
    }
  });
}

class ChoicesResponse : public JsonResponse {
 public:
  ChoicesResponse(Protocol protocol, Vocabulary vocabulary) : JsonResponse{protocol, vocabulary} {}

  [[nodiscard]] std::string_view closing_event(bool cleanly) const override {
    const bool is_complete = finished_.any() && finished_ == started_;
    return is_complete && (cleanly || usage_is_current()) ? "data: [DONE]\n\n" : "";
  }

 private:
  [[nodiscard]] Part read_done() const override { return Part::end; }

  Part read_object(ondemand::object object, Findings& found) override {
    bool has_choice = false;
    bool has_failed = false;
    found.is_delta = true;
    for_each_field(object, [&](FieldName name, ondemand::value& value) {
      if (name == (protocol() == Protocol::embeddings ? "data" : "choices")) {
        found.has_body = has_type(value, ondemand::json_type::array);
        if (protocol() == Protocol::embeddings) return;
        for_each_item(value, [&](ondemand::value& choice) {
          has_choice = true;
          has_failed |= read_choice(choice, found) == "error";
        });
      } else if (name == "x_groq") {
        for_each_field(value, [&](FieldName inner, ondemand::value& extra) {
          if (inner == "error" || (inner == "usage" && !found.report))
            read_common(inner, extra, found);
        });
      } else if (name == "error") {
        found.read_error(value);
        found.clients_see_error = found.has_error;
      } else {
        read_common(name, value, found);
      }
    });
    if (found.has_error || has_failed) return Part::error;
    return found.report && !has_choice && !found.is_whole ? Part::only_usage : Part::content;
  }

  // Gives its finish reason.
  std::string_view read_choice(ondemand::value& choice, Findings& found) {
    std::size_t index = 0;
    std::string_view finish_reason;
    for_each_field(choice, [&](FieldName name, ondemand::value& value) {
      if (name == "index") {
        index = static_cast<std::size_t>(read_count(value, kChoicesTalliedMax - 1).value_or(0));
      } else if (name == "delta" || name == "message" ||
                 (name == "text" && protocol() == Protocol::completions)) {
        read_output(value, found, 0);
      } else if (name == "finish_reason") {
        finish_reason = label_of(value);
      } else if (name == "error") {
        found.read_error(value);
      }
    });
    started_.set(index);
    if (!finish_reason.empty()) finished_.set(index);
    was_cut_at_cap_ |= finish_reason == "length";
    return finish_reason;
  }

  std::bitset<kChoicesTalliedMax> started_;
  std::bitset<kChoicesTalliedMax> finished_;
};

class EmbeddingsResponse final : public ChoicesResponse {
 public:
  explicit EmbeddingsResponse(Vocabulary vocabulary)
      : ChoicesResponse{Protocol::embeddings, vocabulary} {}

  // The vectors can be megabytes, and the usage is before or after them: read it without them.
  Part read_whole(std::string_view body) override {
    constexpr std::size_t kEdgeBytes = 1024;
    if (body.size() > 2 * kEdgeBytes) {
      const std::string_view head = body.substr(0, kEdgeBytes);
      const std::string_view tail = body.substr(body.size() - kEdgeBytes);
      const std::size_t open = head.find('[');
      const std::size_t close = find_list_end(tail);
      if (open != std::string_view::npos && close != std::string_view::npos) {
        const PaddedText edges{head.substr(0, open + 1), tail.substr(close)};
        const Part part = ChoicesResponse::read_whole(edges.view());
        if (part == Part::content && usage()) return part;
      }
    }
    return ChoicesResponse::read_whole(body);
  }

 private:
  // The last bracket, if it closes a list of objects. In a body cut short it closes a vector.
  static std::size_t find_list_end(std::string_view tail) {
    const std::size_t close = tail.rfind(']');
    const std::size_t last = tail.substr(0, close).find_last_not_of(" \t\r\n");
    return last != std::string_view::npos && tail[last] == '}' ? close : std::string_view::npos;
  }
};

}  // namespace

std::unique_ptr<Response> make_choices_response(Protocol protocol, Vocabulary vocabulary) {
  if (protocol == Protocol::embeddings) return std::make_unique<EmbeddingsResponse>(vocabulary);
  return std::make_unique<ChoicesResponse>(protocol, vocabulary);
}

}  // namespace weir
