#include "protocols/errors.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace weir {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

const Error kSpent{Cause::quota_spent, "Spent \"all\"\n"};

TEST(Errors, TakeTheShapeOfTheProtocol) {
  EXPECT_EQ(
      error_body(Protocol::messages, kSpent, "req_1"),
      R"({"type":"error","error":{"type":"billing_error","message":"Spent \"all\"\n"},"request_id":"req_1"})");
  EXPECT_EQ(
      error_body(Protocol::responses, kSpent, "req_1"),
      R"({"error":{"message":"Spent \"all\"\n","type":"insufficient_quota","param":null,"code":"insufficient_quota"}})");
}

TEST(Errors, HaveAnthropicsTypes) {
  for (const auto& [cause, type] : {std::pair{Cause::invalid_request, "invalid_request_error"},
                                    {Cause::invalid_key, "authentication_error"},
                                    {Cause::model_not_allowed, "permission_error"},
                                    {Cause::model_not_found, "not_found_error"},
                                    {Cause::body_too_large, "request_too_large"},
                                    {Cause::rate_limited, "rate_limit_error"},
                                    {Cause::overloaded, "overloaded_error"},
                                    {Cause::upstream_timeout, "timeout_error"},
                                    {Cause::upstream_failed, "api_error"}}) {
    EXPECT_THAT(error_body(Protocol::messages, {cause}, ""), HasSubstr(type));
  }
}

TEST(Errors, EndAStreamInOneEvent) {
  EXPECT_EQ(error_event(Protocol::chat, kSpent), "data: " + error_body(kSpent) + "\n\n");
  EXPECT_EQ(error_event(Protocol::messages, kSpent),
            "event: error\ndata: " + error_body(Protocol::messages, kSpent, "") + "\n\n");
}

TEST(Errors, TellCodexHowLongToWait) {
  const std::string event = error_event(
      Protocol::responses, {Cause::rate_limited, "Slow down.", "", std::chrono::seconds{2}});
  EXPECT_TRUE(event.starts_with("event: response.failed\ndata: {\"type\":\"response.failed\""));
  EXPECT_THAT(
      event,
      ContainsRegex(
          R"("status":"failed","error":\{"message":"Slow down. Please try again in 2(\.[0-9]+)?s)"));
  EXPECT_THAT(event, HasSubstr(R"("usage":null},"error":{)"));
}

}  // namespace
}  // namespace weir
