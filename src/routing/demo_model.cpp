#include "routing/demo_model.h"

#include <absl/strings/str_split.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "core/request_id.h"
#include "core/units.h"
#include "protocols/padded_text.h"
#include "protocols/request.h"

namespace weir {
namespace {

namespace json = boost::json;

constexpr Vocabulary kVocabulary = Vocabulary::o200k;
constexpr const char* kReply =
    "This is the demo model built into weir, not a real one. Your call went through the same "
    "limits and ledger as any other, so you can see it at /v1/usage.";

class DemoReply {
 public:
  explicit DemoReply(const Request& request) : request_{request} {
    for (const absl::string_view word : absl::StrSplit(kReply, ' ')) {
      const std::string piece = (words_.empty() ? "" : " ") + std::string{word};
      is_cut_ = count_tokens(kVocabulary, text_ + piece) > request.cap().value_or(kAmountMax);
      if (is_cut_) break;
      text_ += piece;
      words_.push_back(piece);
    }
  }

  [[nodiscard]] std::string whole() const {
    json::object reply = with_choices("message", {{"role", "assistant"}, {"content", text_}}, true);
    reply["usage"] = usage();
    return json::serialize(reply);
  }

  [[nodiscard]] std::string stream() const {
    std::string events = event(with_choices("delta", {{"role", "assistant"}}, false));
    for (const std::string& word : words_) {
      events += event(with_choices("delta", {{"content", word}}, false));
    }
    json::object last = with_choices("delta", {}, true);
    events += event(last);
    last["choices"] = json::array{};
    last["usage"] = usage();
    return events + event(last) + "data: [DONE]\n\n";
  }

 private:
  static std::string event(const json::object& chunk) {
    return "data: " + json::serialize(chunk) + "\n\n";
  }

  [[nodiscard]] json::object with_choices(std::string_view field, const json::object& message,
                                          bool is_last) const {
    const json::value reason = is_last ? json::value(is_cut_ ? "length" : "stop") : json::value();
    json::array choices;
    for (std::int64_t index = 0; index < request_.choices; ++index) {
      choices.push_back({{"index", index}, {field, message}, {"finish_reason", reason}});
    }
    return {{"id", "chatcmpl-demo-" + std::to_string(id_.random)},
            {"object", request_.stream ? "chat.completion.chunk" : "chat.completion"},
            {"created", id_.time.time_since_epoch() / std::chrono::seconds{1}},
            {"model", request_.model},
            {"choices", choices}};
  }

  [[nodiscard]] json::object usage() const {
    const std::int64_t input = count_input(request_, {.vocabulary = {kVocabulary}});
    const std::int64_t output = count_tokens(kVocabulary, text_) * request_.choices;
    return {
        {"prompt_tokens", input}, {"completion_tokens", output}, {"total_tokens", input + output}};
  }

  const Request& request_;
  RequestId id_ = RequestId::make(SystemClock{}.now());
  std::vector<std::string> words_;
  std::string text_;
  bool is_cut_ = false;
};

class DemoCall final : public http::ClientCall {
 public:
  Task<Result<>> send(const http::ClientRequest& sent) override {
    std::string body;
    for (const std::string_view piece : sent.body) body += piece;
    const PaddedText padded{body};
    const Result<Request> request = read_request(Protocol::chat, padded.view());
    if (!request) co_return request.error();
    const DemoReply reply{*request};
    reply_ = PaddedText{request->stream ? reply.stream() : reply.whole()};
    unread_ = reply_.view();
    headers_.all.push_back(
        {"content-type", request->stream ? "text/event-stream" : "application/json"});
    co_return Result<>{};
  }

  [[nodiscard]] bool was_sent() const override { return true; }
  [[nodiscard]] int status() const override { return 200; }
  [[nodiscard]] const http::Headers& headers() const override { return headers_; }
  Task<Result<std::string_view>> read_all(std::size_t /*max_bytes*/) override {
    return read_some();
  }
  Task<Result<std::string_view>> read_some() override { co_return std::exchange(unread_, {}); }
  [[nodiscard]] bool finished() const override { return unread_.empty(); }
  void cancel() override {}  // It never waits.

 private:
  http::Headers headers_;
  PaddedText reply_{""};
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<http::ClientCall> make_demo_call() { return std::make_unique<DemoCall>(); }

}  // namespace weir
