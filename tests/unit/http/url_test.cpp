#include "http/url.h"

#include <map>

#include "http/endpoint.h"
#include "http/no_proxy.h"
#include "http/support.h"

namespace weir::http {
namespace {

auto endpoint_in(std::map<std::string, std::string> variables, std::string_view url) {
  return make_endpoint(url, [&](const char* name) { return variables[name]; });
}

TEST(Url, DecodesASegment) {
  EXPECT_EQ(percent_decode("a%2Fb+c%20%e2%82%AC").value(), "a/b+c €");
  EXPECT_EQ(percent_decode("").value(), "");
  for (const char* bad : {"%", "a%4", "%zz", "%41%", "%41%4"}) {
    EXPECT_FALSE(percent_decode(std::string{bad})) << bad;
  }
}

TEST(Url, ParsesAQuery) {
  const std::vector<QueryParam> expected{
      {"a", "1 2+"}, {"flag", ""}, {"a", "x=y"}, {"b c", "&"}, {"list[]", "{é}"}};
  EXPECT_EQ(parse_query("a=1+2%2B&flag&&a=x=y&b%20c=%26&list[]={é}").value(), expected);
  EXPECT_TRUE(parse_query("").value().empty());
  EXPECT_EQ(parse_query("a=100%").error().cause, Cause::invalid_request);
}

TEST(Endpoint, RefusesBadUrlsWithoutQuotingThem) {
  for (const char* url : {"", "secret.test/v1", "ftp://me:secret@h", "http://", "http://h:0",
                          "http://h:70000", "http://h/secret b", "http://h/\r\nsecret: 1"}) {
    const auto endpoint = endpoint_in({}, url);
    ASSERT_FALSE(endpoint) << url;
    EXPECT_THAT(endpoint.error().message, Not(HasSubstr("secret")));
  }
}

TEST(Endpoint, ChoosesTheProxyByScheme) {
  const std::map<std::string, std::string> both{{"HTTPS_PROXY", "http://tls.test:1"},
                                                {"http_proxy", "u:p@plain.test:2"},
                                                {"no_proxy", "direct.test"}};
  EXPECT_EQ(endpoint_in(both, "https://api.test").value()->proxy->text(), "tls.test:1");
  EXPECT_EQ(endpoint_in(both, "http://api.test:81?q").value()->head,
            " http://api.test:81/?q HTTP/1.1\r\nhost: api.test:81\r\n"
            "proxy-authorization: Basic dTpw\r\n");
  EXPECT_FALSE(endpoint_in(both, "https://API.Direct.test").value()->proxy);
  EXPECT_EQ(endpoint_in({{"https_proxy", "socks5://h"}}, "https://api.test").error().message,
            "HTTPS_PROXY must name an http:// proxy");
}

TEST(NoProxy, AlwaysCoversLoopback) {
  for (const char* host : {"localhost", "a.localhost", "127.0.0.1", "127.9.9.9", "::1"}) {
    EXPECT_TRUE(bypasses_proxy({host, 80}, "")) << host;
  }
  for (const char* host : {"notlocalhost", "127.0.0.1.test", "192.0.2.1", "2001:db8::1"}) {
    EXPECT_FALSE(bypasses_proxy({host, 80}, "")) << host;
  }
}

TEST(NoProxy, MatchesDomainsRangesAndPorts) {
  for (const char* list : {"*", "b.test", ".b.test", "*.B.test", "x, a.b.test", "b.test:443"}) {
    EXPECT_TRUE(bypasses_proxy({"a.b.test", 443}, list)) << list;
  }
  for (const char* list : {"c.test", "x.a.b.test", "b.test:80", "est", "."}) {
    EXPECT_FALSE(bypasses_proxy({"a.b.test", 443}, list)) << list;
  }
  EXPECT_TRUE(bypasses_proxy({"192.0.2.127", 80}, "192.0.2.0/25"));
  EXPECT_FALSE(bypasses_proxy({"192.0.2.128", 80}, "192.0.2.0/25,2.128"));
  EXPECT_TRUE(bypasses_proxy({"2001:db8::1", 80}, "[2001:db8::1]:80"));
  EXPECT_TRUE(bypasses_proxy({"2001:db8::1", 80}, "2001:db8::/32"));
}

}  // namespace
}  // namespace weir::http
