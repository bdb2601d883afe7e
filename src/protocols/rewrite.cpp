#include "protocols/rewrite.h"

#include "http/message.h"
#include "protocols/output_limit.h"
#include "protocols/prompt_caching.h"
#include "protocols/request_defaults.h"
#include "protocols/trimming.h"

namespace weir {
namespace {

// Makes one kind of change at a time, each to a body that was read anew after the last.
class Rewriter {
 public:
  explicit Rewriter(const Request& original) : original_{original} {}

  template <typename Step>
  void take(const Step& step) {
    if (error_) return;
    Splices splices;
    step(is_changed_ ? result_->request : original_, splices, *result_);
    if (!splices.empty()) apply(splices);
  }

  Result<std::unique_ptr<Rewritten>> finish() {
    if (error_) return std::move(*error_);
    if (!is_changed_) result_.reset();
    return std::move(result_);
  }

 private:
  void apply(const Splices& splices) {
    const Splices::Pieces pieces =
        splices.apply_to((is_changed_ ? result_->request : original_).body);
    std::size_t size = 0;
    for (const std::string_view piece : pieces) size += piece.size();
    std::string body;
    body.reserve(size + http::kBodyPadding);
    for (const std::string_view piece : pieces) body += piece;
    result_->body = std::move(body.append(http::kBodyPadding, ' '));
    is_changed_ = true;

    Result<Request> request =
        read_request(original_.protocol, {result_->body.data(), size}, original_.counts_only);
    if (!request) {
      error_ = request.error();
      error_->message.insert(0, "With this model's configured parameters: ");
      return;
    }
    result_->request = std::move(*request);
    // Who calls does not depend on what the provider is told.
    result_->request.customer = original_.customer;
    result_->request.session = original_.session;
  }

  const Request& original_;
  std::unique_ptr<Rewritten> result_ = std::make_unique<Rewritten>();
  bool is_changed_ = false;
  std::optional<Error> error_;
};

}  // namespace

bool RewriteRules::empty() const {
  return defaults.empty() && dropped.empty() && !controls.default_output_tokens &&
         !controls.max_output_tokens && !controls.max_context_tokens &&
         !controls.prompt_caching.value_or(false);
}

Result<std::unique_ptr<Rewritten>> rewrite(const Request& request, const ModelTraits& model,
                                           const RewriteRules& rules) {
  if (rules.empty()) return std::unique_ptr<Rewritten>{};
  Rewriter rewriter{request};
  rewriter.take([&](const Request& current, Splices& splices, Rewritten&) {
    apply_defaults(current, model, rules, splices);
  });
  rewriter.take([&](const Request& current, Splices& splices, Rewritten& result) {
    result.output_cap = limit_output(current, rules, splices);
  });
  // A caller that counts tokens wants the size of what it sent.
  if (rules.controls.max_context_tokens && !request.counts_only) {
    rewriter.take([&](const Request& current, Splices& splices, Rewritten& result) {
      const Trimmed trimmed = trim(current, model, *rules.controls.max_context_tokens, splices);
      result.trimmed_messages = trimmed.messages;
      result.trimmed_tokens = trimmed.tokens;
      result.anthropic_beta = trimmed.anthropic_beta;
    });
  }
  if (rules.controls.prompt_caching.value_or(false)) {
    rewriter.take([&](const Request& current, Splices& splices, Rewritten& result) {
      result.caching = add_caching(current, rules, splices);
    });
  }
  return rewriter.finish();
}

}  // namespace weir
