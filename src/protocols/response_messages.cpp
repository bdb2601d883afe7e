// Anthropic's Messages protocol.
#include <algorithm>

#include "protocols/json_response.h"

namespace weir {
namespace {

using Iterations = std::vector<UsageReport::Iteration>;

class MessagesResponse final : public JsonResponse {
 public:
  explicit MessagesResponse(Vocabulary vocabulary) : JsonResponse{Protocol::messages, vocabulary} {}

  [[nodiscard]] std::string_view closing_event(bool cleanly) const override {
    if (!has_stop_reason_ || !(cleanly || usage_is_current())) return {};
    return "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n";
  }

 private:
  Part read_object(ondemand::object object, Findings& found) override {
    for_each_field(object, [&](FieldName name, ondemand::value& value) {
      if (name == "delta" || name == "content_block") {
        read_block(value, found);
      } else if (name == "message") {
        found.report_is_final = false;
        for_each_field(value, [&](FieldName inner, ondemand::value& field) {
          if (!(inner == "type")) read_message_field(inner, field, found);
        });
      } else {
        read_message_field(name, value, found);
      }
    });
    const std::string_view type = found.type.empty() ? found.event_name : found.type;
    // The SDKs go by the event's name.
    found.clients_see_error = found.event_name == "error";
    if (found.has_error || type == "error") return Part::error;
    found.is_delta = type == "content_block_delta";
    return type == "message_stop" && !found.is_whole ? Part::end : Part::content;
  }

  void read_message_field(FieldName name, ondemand::value& value, Findings& found) {
    if (name == "content") {
      found.has_body = has_type(value, ondemand::json_type::array);
      for_each_item(value, [&](ondemand::value& block) { read_block(block, found); });
    } else if (name == "stop_reason") {
      was_cut_at_cap_ = label_of(value) == "max_tokens";
    } else {
      read_common(name, value, found);
    }
  }

  // A content block, or a delta to one or to the message.
  void read_block(ondemand::value& block, Findings& found) {
    std::string_view type;
    std::string_view content;
    bool has_results = false;  // A search that failed has an error instead, and is free.
    for_each_field(block, [&](FieldName name, ondemand::value& value) {
      if (name == "type") {
        type = label_of(value);
      } else if (name == "text" || name == "thinking" || name == "partial_json" || name == "name") {
        found.add_text(value);
      } else if (name == "content") {
        content = quoted_text(value);
        has_results = has_type(value, ondemand::json_type::array);
      } else if (name == "input" && found.is_whole &&
                 has_type(value, ondemand::json_type::object)) {
        found.texts.push_back(value.get_object().value().raw_json());
      } else if (name == "stop_reason") {
        const std::string_view reason = label_of(value);
        has_stop_reason_ |= !reason.empty();
        was_cut_at_cap_ |= reason == "max_tokens";
      }
    });
    // In other blocks, content is what a tool returned.
    if (type.starts_with("compaction") && !content.empty()) found.texts.push_back(content);
    if (type == "web_search_tool_result" && has_results) ++searches_;
  }

  void take_report(const UsageReport& report, bool is_final) override {
    if (!report.service_tier.empty()) service_tier_ = report.service_tier;
    if (!report.speed.empty()) fast_ = report.speed == "fast";
    if (!report.inference_geo.empty()) us_only_ = report.inference_geo == "us";
    counts_.overwrite_with(report.counts);
    if (!report.iterations.empty()) reported_iterations_ = report.iterations;
    std::optional<TokenUsage> usage = counts_.usage(Protocol::messages);
    if (!usage) return;
    iterations_ = price_iterations(reported_iterations_, *usage);
    if (!iterations_.empty()) usage = sum_of(iterations_);
    take_usage(usage, is_final);
  }

  static TokenUsage sum_of(std::span<const SideUsage> iterations) {
    TokenUsage sum;
    for (const SideUsage& iteration : iterations) sum += iteration.usage;
    return sum;
  }

  // Empty unless all make sense, and together cover the top-level counts.
  static std::vector<SideUsage> price_iterations(const Iterations& reported,
                                                 const TokenUsage& top) {
    const bool fell_back =
        std::ranges::count(reported, "fallback_message", &UsageReport::Iteration::type) > 0;
    std::vector<SideUsage> iterations;
    for (const auto& [type, model, counts] : reported) {
      const std::optional<TokenUsage> usage = counts.usage(Protocol::messages);
      if (!usage) return {};
      // Plain turns name a model too: the call's own, which the config may price, or a fallback.
      const bool is_own = type == "message" && !fell_back;
      iterations.push_back({is_own ? "" : model, *usage});
      iterations.back().usage.searches = iterations.size() == 1 ? top.searches : 0;
    }
    if (sum_of(iterations).output < top.output) return {};
    return iterations;
  }

  UsageCounts counts_;
  Iterations reported_iterations_;
  bool has_stop_reason_ = false;
};

}  // namespace

std::unique_ptr<Response> make_messages_response(Vocabulary vocabulary) {
  return std::make_unique<MessagesResponse>(vocabulary);
}

}  // namespace weir
