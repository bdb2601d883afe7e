#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "protocols/delta_pattern.h"
#include "protocols/json_walk.h"
#include "protocols/response.h"
#include "protocols/usage_report.h"

namespace weir {

// What one body or event holds. Views point into it.
struct Findings {
  bool is_whole = false;
  std::string_view event_name;

  absl::InlinedVector<std::string_view, 4> texts;  // As OutputTally takes them.
  // Values that change from event to event and mean nothing here.
  absl::InlinedVector<std::string_view, 4> varying;
  std::optional<UsageReport> report;
  bool report_is_final = true;
  bool has_body = false;  // It has the field that holds the protocol's output.
  bool is_delta = false;  // Another event like it would only add text.

  std::string_view type;
  bool has_error = false;          // An `error` field.
  bool clients_see_error = false;  // The protocol's clients act on it as it stands.
  std::string error_code;
  std::string error_message;

  void add_text(ondemand::value& value);
  void read_error(ondemand::value& error);
};

// What reading a response takes in every protocol. A subclass knows where one keeps what.
class JsonResponse : public Response {
 public:
  Part read_whole(std::string_view body) override;
  Part read_event(const http::SseEvent& event) final;

 protected:
  JsonResponse(Protocol protocol, Vocabulary vocabulary)
      : Response{vocabulary}, protocol_{protocol} {}

  [[nodiscard]] Protocol protocol() const { return protocol_; }
  // Reads id, service_tier, usage, error and the like, which all protocols name alike.
  void read_common(FieldName name, ondemand::value& value, Findings& found);
  // Keeps the usage, unless it is absent or is the zeros that some servers send in its place.
  void take_usage(const std::optional<TokenUsage>& usage, bool is_final);

 private:
  // Throws simdjson_error.
  virtual Part read_object(ondemand::object object, Findings& found) = 0;
  virtual void take_report(const UsageReport& report, bool is_final);
  // For an event of "[DONE]".
  [[nodiscard]] virtual Part read_done() const { return Part::error; }

  Part read(std::string_view padded, Findings& found);
  Part read_new_event(const http::SseEvent& event);
  void add_output(std::string_view text);

  Protocol protocol_;
  DeltaPattern last_delta_;
};

// Chat, completions and embeddings.
std::unique_ptr<Response> make_choices_response(Protocol protocol, Vocabulary vocabulary);
std::unique_ptr<Response> make_responses_response(Vocabulary vocabulary);
std::unique_ptr<Response> make_messages_response(Vocabulary vocabulary);

}  // namespace weir
