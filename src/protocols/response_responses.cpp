// OpenAI's Responses protocol.
#include <algorithm>

#include "protocols/json_response.h"

namespace weir {
namespace {

void read_text_parts(ondemand::value& parts, Findings& found) {
  for_each_item(parts, [&](ondemand::value& part) {
    for_each_field(part, [&](FieldName name, ondemand::value& value) {
      if (name == "text" || name == "refusal") found.add_text(value);
    });
  });
}

struct OutputItem {
  std::string_view id;
  bool is_search = false;  // One that has a fee. Opening a page has none.
};

OutputItem read_item(ondemand::value& item, Findings& found) {
  std::string_view id;
  std::string_view type;
  std::string_view status = "completed";
  std::string_view action = "search";
  for_each_field(item, [&](FieldName name, ondemand::value& value) {
    if (name == "type") {
      type = label_of(value);
    } else if (name == "id") {
      id = label_of(value);
    } else if (name == "status") {
      status = label_of(value);
    } else if (name == "action") {
      for_each_field(value, [&](FieldName inner, ondemand::value& detail) {
        if (inner == "type") action = label_of(detail);
      });
    } else if (name == "content" || name == "summary") {
      read_text_parts(value, found);
    } else if (name == "name" || name == "arguments" || name == "input" || name == "code") {
      found.add_text(value);
    }
  });
  return {id, type == "web_search_call" && status == "completed" && action == "search"};
}

class ResponsesResponse final : public JsonResponse {
 public:
  explicit ResponsesResponse(Vocabulary vocabulary)
      : JsonResponse{Protocol::responses, vocabulary} {}

  // Only the last event, which repeats the response, says that it is complete.
  [[nodiscard]] std::string_view closing_event(bool /*cleanly*/) const override { return {}; }

 private:
  Part read_object(ondemand::object object, Findings& found) override {
    return found.is_whole ? read_response(object, found) : read_stream_event(object, found);
  }

  Part read_response(ondemand::object response, Findings& found) {
    std::string_view status;
    std::int64_t searches = 0;
    for_each_field(response, [&](FieldName name, ondemand::value& value) {
      if (name == "status") {
        status = label_of(value);
      } else if (name == "incomplete_details") {
        for_each_field(value, [&](FieldName inner, ondemand::value& detail) {
          if (inner == "reason") was_cut_at_cap_ = label_of(detail) == "max_output_tokens";
        });
      } else if (name == "output") {
        found.has_body = has_type(value, ondemand::json_type::array);
        item_ids_.clear();
        for_each_item(value, [&](ondemand::value& each) {
          const OutputItem item = read_item(each, found);
          if (item.is_search) ++searches;
          if (!item.id.empty()) item_ids_.emplace_back(item.id);
        });
      } else if (!(name == "type")) {
        read_common(name, value, found);
      }
    });
    searches_ = std::max(searches_, searches);
    was_cancelled_ = status == "cancelled";
    found.has_body |= was_cancelled_;
    if (found.has_error || status == "failed") return Part::error;
    const bool is_running = status == "queued" || status == "in_progress";
    found.report_is_final = !is_running;
    return is_running && !id_.empty() ? Part::pending : Part::content;
  }

  Part read_stream_event(ondemand::object event, Findings& found) {
    bool is_search = false;
    bool has_failed = false;
    for_each_field(event, [&](FieldName name, ondemand::value& value) {
      if (name == "delta") {
        found.add_text(value);
      } else if (name == "item") {
        is_search = read_item(value, found).is_search;
      } else if (name == "response" && has_type(value, ondemand::json_type::object)) {
        has_failed = read_response(value.get_object(), found) == Part::error;
      } else if (name == "code") {
        found.error_code = label_of(value);
      } else if (name == "message") {
        found.error_message = read_text(value);
      } else if (!(name == "id")) {
        read_common(name, value, found);
      }
    });
    const std::string_view type = found.type.empty() ? found.event_name : found.type;
    if (is_search && type == "response.output_item.done") ++searches_;
    // Codex acts only on response.failed, which would come too late after an `error` event.
    found.clients_see_error = type == "response.failed";
    if (found.clients_see_error || type == "error" || found.has_error || has_failed)
      return Part::error;
    return read_progress(type, found);
  }

  // Text comes in deltas, and then again in several other events.
  Part read_progress(std::string_view type, Findings& found) const {
    const bool is_last = type == "response.completed" || type == "response.incomplete" ||
                         type == "response.cancelled";
    found.is_delta = type.ends_with(".delta") && type != "response.audio.delta";
    const bool is_new =
        found.is_delta || type == "response.output_item.added" || (is_last && output_.empty());
    if (!is_new) found.texts.clear();
    return is_last ? Part::end : Part::content;
  }
};

}  // namespace

std::unique_ptr<Response> make_responses_response(Vocabulary vocabulary) {
  return std::make_unique<ResponsesResponse>(vocabulary);
}

}  // namespace weir
