#include "api/console_routes.h"

namespace weir::embedded {
std::string_view usage_html();
std::string_view usage_gzip();
std::string_view usage_policy();
std::string_view console_html();
std::string_view console_gzip();
std::string_view console_policy();
}  // namespace weir::embedded

namespace weir::api {
namespace {

// One file with its script and style inside, so that nodes of two versions cannot mix theirs.
struct WebPage {
  std::string_view html;
  std::string_view gzip;
  std::string_view policy;  // Allows that script and style, by their hashes.
};

Task<Result<Reply>> show_page(Call& call, WebPage page) {
  const bool takes_gzip =
      call.exchange.headers()["accept-encoding"].find("gzip") != std::string::npos;
  Reply reply =
      text_reply("text/html; charset=utf-8", std::string{takes_gzip ? page.gzip : page.html});
  if (takes_gzip) reply.headers.add("content-encoding", "gzip");
  reply.headers.add("vary", "accept-encoding");
  reply.headers.add("content-security-policy", page.policy);
  reply.headers.add("x-content-type-options", "nosniff");
  reply.headers.add("referrer-policy", "no-referrer");
  co_return reply;
}

void add_page(Router& router, const std::string& path, WebPage page) {
  for (const std::string& pattern : {path, path + "/"}) {
    router.add("GET", pattern, kAnyone, [page](Call& call) { return show_page(call, page); });
  }
}

}  // namespace

void add_page_routes(Router& router) {
  using namespace embedded;
  add_page(router, "/usage", {usage_html(), usage_gzip(), usage_policy()});
  add_page(router, "/ui", {console_html(), console_gzip(), console_policy()});
}

}  // namespace weir::api
