#include "protocols/json_response.h"

#include "protocols/errors.h"
#include "protocols/padded_text.h"

namespace weir {
namespace {

constexpr std::string_view kEmptyString = R"("")";

}  // namespace

std::unique_ptr<Response> Response::make(Protocol protocol, Vocabulary vocabulary) {
  if (protocol == Protocol::responses) return make_responses_response(vocabulary);
  if (protocol == Protocol::messages) return make_messages_response(vocabulary);
  return make_choices_response(protocol, vocabulary);
}

void Findings::add_text(ondemand::value& value) {
  const std::string_view text = quoted_text(value);
  if (text.size() > kEmptyString.size()) texts.push_back(text);
}

void Findings::read_error(ondemand::value& error) {
  // Some servers send an error of null, false or "" with every success.
  if (has_type(error, ondemand::json_type::object)) {
    has_error = true;
    for_each_field(error, [&](FieldName name, ondemand::value& value) {
      if (name == "code") error_code = label_of(value);
      if (name == "message") error_message = read_text(value);
    });
  } else if (const std::string_view message = read_text(error); !message.empty()) {
    has_error = true;
    error_message = message;
  }
}

Response::Part JsonResponse::read_whole(std::string_view body) {
  Findings found{.is_whole = true};
  const Part part = read(body, found);
  if (part != Part::content) return part;
  if (!found.has_body && !usage_) return Part::malformed;
  if (!usage_is_current()) {
    for (const std::string_view text : found.texts) add_output(text);
  }
  return part;
}

Response::Part JsonResponse::read_event(const http::SseEvent& event) {
  if (event.name != "error") {
    if (event.data.empty()) return Part::content;
    if (const auto text = last_delta_.match(event.data)) {
      add_output(*text);
      return Part::content;
    }
  }
  return read_new_event(event);
}

Response::Part JsonResponse::read_new_event(const http::SseEvent& event) {
  const PaddedText data{event.data};
  Findings found{.event_name = event.name};
  Part part = event.data.starts_with("[DONE]") ? read_done() : read(data.view(), found);
  if (event.name == "error") part = Part::error;
  if (part == Part::error && !found.clients_see_error) {
    const std::string message = found.error_message.empty()
                                    ? "The provider failed before the response was complete."
                                    : "The provider reported an error: " + found.error_message;
    restated_error_ = error_event(protocol_, {Cause::upstream_failed, message}, found.error_code);
  }
  if (part == Part::content && found.is_delta && !found.report && found.texts.size() == 1) {
    last_delta_.learn(data.view(), found.texts.front(), found.varying);
  }
  return part;
}

Response::Part JsonResponse::read(std::string_view padded, Findings& found) {
  Part part = Part::malformed;
  try {
    JsonReader reader{padded};
    part = read_object(reader.object(), found);
    if (!reader.at_end()) return Part::malformed;
  } catch (const simdjson::simdjson_error&) {
    return Part::malformed;
  }
  if (!found.is_whole && part != Part::error && found.event_name != "error") {
    for (const std::string_view text : found.texts) add_output(text);
  }
  if (found.report && part != Part::pending) take_report(*found.report, found.report_is_final);
  return part;
}

void JsonResponse::read_common(FieldName name, ondemand::value& value, Findings& found) {
  if (name == "id") {
    // Some servers give each event an id of its own.
    if (id_.empty()) id_ = label_of(value);
    found.varying.push_back(value.raw_json_token());
  } else if (name == "created" || name == "obfuscation" || name == "sequence_number") {
    found.varying.push_back(value.raw_json_token());
  } else if (name == "type") {
    found.type = label_of(value);
  } else if (name == "service_tier") {
    if (const std::string_view tier = label_of(value); !tier.empty()) service_tier_ = tier;
  } else if (name == "usage") {
    if (auto report = UsageReport::read(value)) found.report = std::move(report);
  } else if (name == "error") {
    found.read_error(value);
  }
}

void JsonResponse::add_output(std::string_view text) {
  if (text == kEmptyString) return;
  output_.add(text);
  usage_is_current_ = false;
}

void JsonResponse::take_report(const UsageReport& report, bool is_final) {
  take_usage(report.counts.usage(protocol_), is_final);
}

void JsonResponse::take_usage(const std::optional<TokenUsage>& usage, bool is_final) {
  if (!usage || usage->input + usage->output == 0) return;
  usage_ = usage;
  // Anthropic reports its searches. OpenAI's show only as items of the output.
  if (protocol_ == Protocol::responses) usage_->searches = std::max(searches_, usage->searches);
  usage_is_current_ = is_final;
}

}  // namespace weir
