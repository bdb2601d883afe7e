#pragma once

#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <string>

#include "protocols/json_tree.h"
#include "protocols/padded_text.h"
#include "protocols/rewrite.h"

namespace weir::testing_requests {

// JSON written with ' for ".
inline std::string with_quotes(std::string json) {
  std::ranges::replace(json, '\'', '"');
  return json;
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// So many tokens in either vocabulary.
inline std::string words(std::size_t count) { return repeated(" word", count); }

// A body and what was read from it.
struct Call {
  Call(Protocol protocol, std::string json, bool counts_only = false)
      : body{with_quotes(std::move(json))},
        read{read_request(protocol, body.view(), counts_only)} {}
  Call(const Call&) = delete;

  const Request* operator->() const { return &read.value(); }
  [[nodiscard]] std::string refusal() const { return read ? "" : read.error().message; }

  // Checks the bound too.
  [[nodiscard]] std::int64_t count(std::string_view model = "gpt-4o") const {
    const ModelTraits traits = ModelTraits::of(model);
    const std::int64_t tokens = count_input(read.value(), traits);
    EXPECT_GE(bound_input(read.value(), traits), tokens) << body.view();
    return tokens;
  }

  [[nodiscard]] std::unique_ptr<Rewritten> rewritten(const RewriteRules& rules,
                                                     std::string_view model = "gpt-4o") const {
    return rewrite(read.value(), ModelTraits::of(model), rules).value();
  }

  // With ' for ".
  [[nodiscard]] std::string sent(const RewriteRules& rules,
                                 std::string_view model = "gpt-4o") const {
    const auto result = rewritten(rules, model);
    std::string text{result ? result->request.body : "unchanged"};
    std::ranges::replace(text, '"', '\'');
    return text;
  }

  PaddedText body;
  Result<Request> read;
};

// Each takes further members, with their leading comma.
inline Call chat(const std::string& more = "") {
  return {Protocol::chat, "{'model':'m','messages':[]" + more + "}"};
}
inline Call responses(const std::string& more = "") {
  return {Protocol::responses, "{'model':'m'" + more + "}"};
}
inline Call messages(const std::string& more) {
  return {Protocol::messages, "{'model':'m','messages':[]" + more + "}"};
}

}  // namespace weir::testing_requests
