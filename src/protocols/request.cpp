#include "protocols/request.h"

#include <algorithm>
#include <bitset>

#include "protocols/padded_text.h"
#include "protocols/prompt_survey.h"

namespace weir {
namespace {

using Part = PromptPart::Kind;

constexpr std::int64_t kCapMax = 1'000'000'000;
constexpr std::int64_t kChoicesMax = 1024;
constexpr std::int64_t kOutputsMax = 16'384;  // Prompts times choices.
constexpr std::size_t kPartsMax = 100'000;
constexpr std::size_t kOtherModelsMax = 32;
constexpr std::int64_t kToolUsesMax = 1000;
constexpr std::int64_t kSearchesAssumed = 10;  // Where a search tool has no limit.

// LiteLLM's order: the last of these that a body has names its customer.
enum class CustomerSource : std::uint8_t { none, safety_identifier, metadata, litellm, user };

Error ambiguous(std::string_view name) {
  return invalid(name, "is given twice or in another case, which servers read differently.");
}

// Claude Code's user_id: {"device_id":…,"session_id":…}, or user_…_account_…_session_….
std::string session_in(const std::string& user_id) {
  if (user_id.starts_with('{')) {
    const PaddedText json{user_id};
    const Result<JsonTree> tree = JsonTree::of_body(json.view());
    return tree ? tree->root()["session_id"].text() : std::string{};
  }
  constexpr std::string_view kMark = "_session_";
  const std::size_t at = user_id.rfind(kMark);
  if (!user_id.starts_with("user_") || at == std::string::npos) return {};
  return user_id.substr(at + kMark.size());
}

// Fills in a request. After a fault it reads on, and reports the first.
class RequestReader {
 public:
  explicit RequestReader(Request& request)
      : request_{request}, layout_{request.layout}, format_{format_of(request.protocol)} {}

  std::optional<Error> read(const Json& body) {
    request_.wants_usage = !format_.usage_is_optional;
    request_.store = request_.protocol == Protocol::responses;
    const char* previous_end = body.raw().data();
    for (const Json& member : body) {
      before_value_ = {previous_end, member.raw().data()};
      read_member(member);
      previous_end = member.raw().data() + member.raw().size();
    }
    if (!find_.ambiguous_name().empty()) fail(ambiguous(find_.ambiguous_name()));
    check_required();
    finish_output();
    if (tool_calls_max_ && request_.searches_max > 0) request_.searches_max = *tool_calls_max_;
    return std::move(error_);
  }

 private:
  void fail(Error error) {
    if (!error_) error_ = std::move(error);
  }

  void read_member(const Json& member) {
    const auto field = std::ranges::find_if(
        format_.fields, [&](const MeteredField& each) { return member.answers_to(each.name); });
    if (field == format_.fields.end()) return;
    const auto index = static_cast<std::size_t>(field - format_.fields.begin());
    if (field->name != member.key() || seen_[index]) return fail(ambiguous(field->name));
    seen_[index] = true;
    is_set_[index] = member.is_set();
    read_field(*field, member);
  }

  void read_field(const MeteredField& field, const Json& value) {
    switch (field.meaning) {
      case Meaning::model:
        layout_.model = value.raw();
        request_.model = label(value);
        return;
      case Meaning::other_models:
        return read_other_models(value);
      case Meaning::stream:
        request_.stream = flag(value, false);
        return;
      case Meaning::stream_options:
        return read_stream_options(value);
      case Meaning::cap:
        return read_cap(Cap::Kind::own, field.name, value);
      case Meaning::ignorable_cap:
        return read_cap(Cap::Kind::ignorable, field.name, value);
      case Meaning::choices:
        request_.choices = std::max(request_.choices, count(value, 1, kChoicesMax).value_or(1));
        return;
      case Meaning::thinking:
        return read_thinking(value);
      case Meaning::prediction:
        request_.extra_output += std::ssize(find_(value, "content").raw());
        return;
      case Meaning::input:
        return value.is_string() ? survey_.add(Part::message, value) : read_messages(value);
      case Meaning::messages:
        return read_messages(value);
      case Meaning::system:
        return survey_.add(Part::system, value);
      case Meaning::tools:
        return read_tools(value);
      case Meaning::schema:
        return survey_.add(Part::schema, value);
      case Meaning::prompts:
        return read_prompts(value);
      case Meaning::suffix:
        return survey_.add(Part::suffix, value);
      case Meaning::user:
        return offer_customer(label(value), CustomerSource::user);
      case Meaning::safety_identifier:
        return offer_customer(label(value), CustomerSource::safety_identifier);
      case Meaning::metadata:
        return read_user_id(value["user_id"].text());
      case Meaning::litellm_metadata:
        return offer_customer(value["user"].text(), CustomerSource::litellm);
      default:
        return read_setting(field.meaning, value);
    }
  }

  // What moves the price, and what names stored state.
  void read_setting(Meaning meaning, const Json& value) {
    switch (meaning) {
      case Meaning::tier:
        request_.service_tier = label(value);
        return;
      case Meaning::speed:
        request_.fast |= label(value) == "fast";
        return;
      case Meaning::geography:
        request_.us_only = label(value) == "us";
        return;
      case Meaning::audio:
        request_.has_audio |= value.is_object();
        return;
      case Meaning::search_options:
        request_.searches_max += value.is_object() ? 1 : 0;
        return;
      case Meaning::tool_calls_max:
        tool_calls_max_ = count(value, 0, kCapMax);
        if (tool_calls_max_ > kToolUsesMax) tool_calls_max_ = kToolUsesMax;
        return;
      case Meaning::caching:
        return survey_.on_cache_marker(value);
      case Meaning::previous_response:
        request_.previous_response_id = label(value);
        return;
      case Meaning::conversation:
        request_.conversation = label(value.is_object() ? find_(value, "id") : value);
        return;
      case Meaning::thread:
        request_.previous_response_id = label(find_(value, "previous_message_id"));
        request_.store = value.is_object();
        return;
      case Meaning::background:
        request_.background = flag(value, false);
        return;
      case Meaning::store:
        request_.store = flag(value, true);
        return;
      default:
        return;
    }
  }

  std::string label(const Json& value) {
    if (value.is_set() && !value.is_string()) fail(invalid(value.key(), "must be a string."));
    std::string text = value.text();
    if (text.size() > kNameBytesMax) fail(invalid(value.key(), "is longer than 256 bytes."));
    return text;
  }

  bool flag(const Json& value, bool otherwise) {
    if (!value.is_set()) return otherwise;
    if (!value.is_bool()) fail(invalid(value.key(), "must be true or false."));
    return value.is_true();
  }

  std::optional<std::int64_t> count(const Json& value, std::int64_t min, std::int64_t max) {
    if (!value.is_set()) return std::nullopt;
    const std::optional<std::int64_t> number = value.count(max);
    if (number >= min) return number;
    fail(invalid(value.key(), "must be a whole number from " + std::to_string(min) + " to " +
                                  std::to_string(max) + "."));
    return std::nullopt;
  }

  void offer_customer(std::string customer, CustomerSource source) {
    if (customer.empty() || customer.size() > kNameBytesMax || source <= customer_source_) return;
    request_.customer = std::move(customer);
    customer_source_ = source;
  }

  // One that holds a session changes with each, so it names no customer.
  void read_user_id(std::string user_id) {
    std::string session = session_in(user_id);
    if (session.empty()) return offer_customer(std::move(user_id), CustomerSource::metadata);
    if (session.size() <= kNameBytesMax) request_.session = std::move(session);
  }

  void read_stream_options(const Json& options) {
    layout_.stream_options = options.raw();
    if (options.is_set() && !options.is_object()) {
      return fail(invalid("stream_options", "must be an object."));
    }
    constexpr std::string_view kPath = "stream_options.include_usage";
    StrictFinder find;
    const Json& option = find(options, "include_usage");
    if (!find.ambiguous_name().empty()) fail(ambiguous(kPath));
    if (option.is_set() && !option.is_bool()) fail(invalid(kPath, "must be true or false."));
    layout_.include_usage = option.raw();
    request_.wants_usage = option.is_true();
  }

  void read_cap(Cap::Kind kind, std::string_view field, const Json& value) {
    if (!value.exists()) return;
    // Anthropic takes 0, to warm its cache.
    const std::int64_t min =
        request_.protocol == Protocol::messages && field == "max_tokens" ? 0 : 1;
    Cap cap{
        .kind = kind, .field = field, .value = value.raw(), .tokens = count(value, min, kCapMax)};
    if (kind == Cap::Kind::own || kind == Cap::Kind::ignorable) {
      cap.name = before_value_.substr(0, before_value_.rfind('"') + 1);
      cap.name.remove_prefix(cap.name.find('"'));
    }
    layout_.caps.push_back(cap);
  }

  void read_thinking(const Json& thinking) {
    const Json& budget = find_(thinking, "budget_tokens");
    if (const auto tokens = budget.count(kCapMax); tokens > 0) {
      layout_.budgets.push_back({thinking.raw(), budget.raw(), *tokens});
    }
  }

  void add_other_model(const Json& name) {
    if (request_.other_models.size() == kOtherModelsMax) {
      return fail({Cause::invalid_request, "The request names more than 32 other models."});
    }
    std::string model = name.text();
    if (model.empty() || model.size() > kNameBytesMax) {
      return fail({Cause::invalid_request,
                   "Each fallback or advisor needs a model name of at most 256 bytes."});
    }
    request_.other_models.push_back(std::move(model));
  }

  void read_other_models(const Json& list) {
    if (list.is_object()) return fail(invalid(list.key(), "must be an array."));
    for (const Json& entry : list) {
      add_other_model(entry.is_object() ? find_(entry, "model") : entry);
      if (error_) return;
      read_cap(Cap::Kind::fallback, "max_tokens", find_(entry, "max_tokens"));
      read_thinking(find_(entry, "thinking"));
      read_setting(Meaning::speed, find_(entry, "speed"));
    }
  }

  void read_messages(const Json& messages) {
    if (messages.is_set() && !messages.is_array()) {
      return fail(invalid(messages.key(), "must be an array."));
    }
    for (const Json& message : messages) {
      if (layout_.parts.size() >= kPartsMax) {
        return fail(invalid(messages.key(), "has more than 100000 elements."));
      }
      survey_.add(Part::message, message);
    }
  }

  void read_prompts(const Json& prompts) {
    survey_.add(Part::prompts, prompts);
    if (!prompts.is_array()) return;
    std::int64_t count = 0;
    for (const Json& each : prompts) count += each.is_number() ? 0 : 1;  // A number is a token.
    layout_.prompts = std::max<std::int64_t>(count, 1);
  }

  void read_tools(const Json& tools) {
    if (tools.is_array() && tools.empty()) return;
    survey_.add(Part::tools, tools);
    layout_.has_tools |= tools.is_set();
    for (const Json& tool : tools) read_tool(tool);
  }

  void read_tool(const Json& tool) {
    survey_.on_cache_marker(find_(tool, "cache_control"));
    const std::string type = find_(tool, "type").text();
    if (type.empty() || type == "function" || type == "custom" || type == "namespace") return;
    ++layout_.builtin_tools;
    std::optional<std::int64_t> uses = find_(tool, "max_uses").count(kCapMax);
    if (uses > kToolUsesMax) uses = kToolUsesMax;
    if (type.starts_with("web_search")) request_.searches_max += uses.value_or(kSearchesAssumed);
    if (type.starts_with("advisor") && !error_) {
      add_other_model(find_(tool, "model"));
      const Json& cap = find_(tool, "max_tokens");
      read_cap(Cap::Kind::advisor, "max_tokens", cap);
      request_.caches_for_hour |= find_(find_(tool, "caching"), "ttl").text() == "1h";
      request_.extra_output += cap.count(kCapMax).value_or(0) * uses.value_or(1);
      if (!cap.is_set()) uncapped_advice_ += uses.value_or(1);
    }
  }

  void check_required() {
    if (request_.model.empty()) fail(invalid("model", "is required."));
    for (std::size_t index = 0; index < format_.fields.size(); ++index) {
      const MeteredField& field = format_.fields[index];
      if (!field.required || is_set_[index]) continue;
      if (field.meaning == Meaning::cap && request_.counts_only) continue;
      if (field.meaning == Meaning::prompts && seen_[index]) continue;  // Null starts a document.
      fail(invalid(field.name, field.meaning == Meaning::messages ? "is required, as an array."
                                                                  : "is required."));
    }
  }

  void finish_output() {
    request_.choices *= format_.cap_field.empty() ? 0 : layout_.prompts;
    if (request_.choices > kOutputsMax) {
      fail(invalid("prompt", "asks for more than 16384 completions in all."));
    }
    const std::optional<std::int64_t> cap = request_.cap();
    request_.extra_output += uncapped_advice_ * cap.value_or(0);
    request_.extra_output = std::min(request_.extra_output, kCapMax);
    request_.cap_min = std::min(format_.cap_min, cap.value_or(kCapMax));
    for (const ThinkingBudget& budget : layout_.budgets) {
      // A budget above the cap spans a whole turn of interleaved thinking, and binds no call.
      if (budget.tokens < cap.value_or(kCapMax)) {
        request_.cap_min = std::max(request_.cap_min, budget.tokens + 1);
      }
    }
  }

  Request& request_;
  Layout& layout_;
  const RequestFormat& format_;
  StrictFinder find_;
  PromptSurvey survey_{request_, find_};
  std::optional<Error> error_;
  std::bitset<64> seen_;
  std::bitset<64> is_set_;
  std::string_view before_value_;  // Of the top-level member being read: it holds the name.
  CustomerSource customer_source_ = CustomerSource::none;
  std::optional<std::int64_t> tool_calls_max_;
  std::int64_t uncapped_advice_ = 0;  // Each such answer is taken to be as long as the call's.
};

}  // namespace

std::optional<std::int64_t> Request::cap() const {
  std::optional<std::int64_t> largest;
  bool is_obeyed = false;
  for (const Cap& each : layout.caps) {
    if (each.kind != Cap::Kind::advisor) largest = std::max(largest, each.tokens);
    is_obeyed |= each.tokens && each.kind == Cap::Kind::own;
  }
  return is_obeyed ? largest : std::nullopt;
}

Result<Request> read_request(Protocol protocol, std::string_view body, bool counts_only) {
  const Result<JsonTree> tree = JsonTree::of_body(body);
  if (!tree) return tree.error();
  Request request{.protocol = protocol, .body = body, .counts_only = counts_only};
  if (std::optional<Error> error = RequestReader{request}.read(tree->root())) {
    return std::move(*error);
  }
  return request;
}

}  // namespace weir
