#include "protocols/request_fields.h"

#include <algorithm>

namespace weir {
namespace {

using enum Meaning;
constexpr bool kRequired = true;

constexpr auto kCommonFields = std::to_array<MeteredField>({
    {"model", model, kRequired},
    {"user", user},
    {"safety_identifier", safety_identifier},
    {"metadata", metadata},
    {"litellm_metadata", litellm_metadata},
    {"service_tier", tier},
    {"models", other_models},  // OpenRouter.
    {"fallbacks", other_models},
});

template <std::size_t kSize>
constexpr auto with_common(const std::array<MeteredField, kSize>& own) {
  std::array<MeteredField, kSize + kCommonFields.size()> all{};
  static_assert(all.size() <= 64);
  std::ranges::copy(kCommonFields, std::ranges::copy(own, all.begin()).out);
  return all;
}

// n_predict and n_cmpl are llama.cpp's; documents and the chat template are vLLM's.
constexpr auto kChatFields = with_common(std::to_array<MeteredField>({
    {"messages", messages, kRequired},
    {"stream", stream},
    {"stream_options", stream_options},
    {"max_tokens", cap},
    {"max_completion_tokens", cap},
    {"n_predict", ignorable_cap},
    {"n", choices},
    {"best_of", choices},
    {"n_cmpl", choices},
    {"thinking", thinking},
    {"prediction", prediction},
    {"tools", tools},
    {"functions", tools},
    {"response_format", schema},
    {"documents", schema},
    {"chat_template", schema},
    {"chat_template_kwargs", schema},
    {"audio", audio},
    {"web_search_options", search_options},
    {"cache_control", caching},
    {"prompt_cache_key", caching},
    {"prompt_cache_options", caching},
}));

constexpr auto kCompletionsFields = with_common(std::to_array<MeteredField>({
    {"prompt", prompts, kRequired},
    {"suffix", suffix},
    {"stream", stream},
    {"stream_options", stream_options},
    {"max_tokens", cap},
    {"max_completion_tokens", ignorable_cap},
    {"n_predict", ignorable_cap},
    {"n", choices},
    {"best_of", choices},
    {"n_cmpl", choices},
}));

constexpr auto kEmbeddingsFields = with_common(std::to_array<MeteredField>({
    {"input", prompts, kRequired}, {"messages", messages},  // vLLM.
}));

constexpr auto kResponsesFields = with_common(std::to_array<MeteredField>({
    {"input", input},
    {"instructions", system},
    {"prompt", system},
    {"stream", stream},
    {"max_output_tokens", cap},
    {"max_tokens", ignorable_cap},
    {"max_completion_tokens", ignorable_cap},
    {"n_predict", ignorable_cap},
    {"tools", tools},
    {"text", schema},
    {"max_tool_calls", tool_calls_max},
    {"previous_response_id", previous_response},
    {"conversation", conversation},
    {"background", background},
    {"store", store},
    {"prompt_cache_key", caching},
    {"prompt_cache_options", caching},
}));

constexpr auto kMessagesFields = with_common(std::to_array<MeteredField>({
    {"messages", messages, kRequired},
    {"system", system},
    {"stream", stream},
    {"max_tokens", cap, kRequired},
    {"n_predict", ignorable_cap},
    {"thinking", thinking},
    {"tools", tools},
    {"output_config", schema},
    {"output_format", schema},
    {"compaction", schema},
    {"speed", speed},
    {"inference_geo", geography},
    {"cache_control", caching},
    {"thread", thread},
}));

constexpr auto kChatMedia = std::to_array<MediaShape>({
    {"image_url", Media::Kind::image, {"image_url", "url"}},
    {"file", Media::Kind::file, {"file", "file_data"}},
    {"input_audio", Media::Kind::audio, {"input_audio", "data"}},
    {"audio_url", Media::Kind::audio, {"audio_url", "url"}},  // vLLM, like the next.
    {"video_url", Media::Kind::file, {"video_url", "url"}},
    {"reasoning.encrypted", Media::Kind::encrypted, {"data"}},  // OpenRouter, like the next.
    {"reasoning.text", Media::Kind::encrypted, {"signature"}},
    {"function", Media::Kind::encrypted, {"extra_content", "google", "thought_signature"}},
});

constexpr auto kResponsesMedia = std::to_array<MediaShape>({
    {"input_image", Media::Kind::image, {"image_url"}},
    {"computer_screenshot", Media::Kind::image, {"image_url"}},
    {"image_generation_call", Media::Kind::image, {"result"}},
    {"input_file", Media::Kind::file, {"file_data"}},
    {"input_audio", Media::Kind::audio, {"input_audio", "data"}},
    {"reasoning", Media::Kind::encrypted, {"encrypted_content"}},
    {"compaction", Media::Kind::encrypted, {"encrypted_content"}},
});

constexpr auto kMessagesMedia = std::to_array<MediaShape>({
    {"image", Media::Kind::image, {"source", "data"}},
    {"document", Media::Kind::file, {"source", "data"}},
    {"thinking", Media::Kind::encrypted, {"signature"}},
    {"redacted_thinking", Media::Kind::encrypted, {"data"}},
    {"web_search_result", Media::Kind::encrypted, {"encrypted_content"}},
    {"web_search_result_location", Media::Kind::encrypted, {"encrypted_index"}},
    {"advisor_redacted_result", Media::Kind::encrypted, {"encrypted_content"}},
    {"encrypted_code_execution_result", Media::Kind::encrypted, {"encrypted_stdout"}},
    {"compaction", Media::Kind::encrypted, {"encrypted_content"}},
});

constexpr auto kChatNests =
    std::to_array<std::string_view>({"content", "tool_calls", "reasoning_details"});
constexpr auto kResponsesNests = std::to_array<std::string_view>({"content", "output", "summary"});
constexpr auto kMessagesNests = std::to_array<std::string_view>({"content", "citations"});

constexpr std::array<RequestFormat, kProtocolNames.size()> kFormats{{
    {.fields = kChatFields,
     .media = kChatMedia,
     .nests = kChatNests,
     .messages_field = "messages",
     .cap_field = "max_tokens",
     .usage_is_optional = true},
    {.fields = kCompletionsFields, .cap_field = "max_tokens", .usage_is_optional = true},
    {.fields = kEmbeddingsFields, .media = kChatMedia, .nests = kChatNests},
    {.fields = kResponsesFields,
     .media = kResponsesMedia,
     .nests = kResponsesNests,
     .messages_field = "input",
     .cap_field = "max_output_tokens",
     .cap_min = 16},
    {.fields = kMessagesFields,
     .media = kMessagesMedia,
     .nests = kMessagesNests,
     .messages_field = "messages",
     .cap_field = "max_tokens"},
}};

}  // namespace

const RequestFormat& format_of(Protocol protocol) {
  return kFormats.at(static_cast<std::size_t>(protocol));
}

}  // namespace weir
