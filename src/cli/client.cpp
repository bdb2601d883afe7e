#include "cli/client.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/commands.h"
#include "cli/display.h"
#include "http/client.h"
#include "http/event_loop.h"

namespace weir::cli {
namespace {

constexpr std::size_t kReplyBytesMax = std::size_t{1} << 30U;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string first_given(std::initializer_list<std::string> choices) {
  const auto* found = std::ranges::find_if_not(choices, &std::string::empty);
  return found != choices.end() ? *found : "";
}

std::string first_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream{file} >> word;
  return word;
}

std::filesystem::path data_directory_of(const Arguments& given) {
  std::error_code unreadable;
  const std::string here = ServeOptions{}.data_directory;
  return first_given({given.text("data-dir"), variable("WEIR_DATA_DIR"),
                      std::filesystem::exists(here, unreadable) ? here : "/var/lib/weir"});
}

// Programs are given the address with /v1, and people leave out http://.
std::string base_url(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  if (url.ends_with("/v1")) url.resize(url.size() - 3);
  return url.find("://") == std::string::npos ? "http://" + url : url;
}

std::string query_text(const json::object& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    if (is_blank(value)) continue;
    const std::string written = value.is_string() ? shown(value) : json_text(value);
    text += fmt::format("{}{}={}", text.empty() ? '?' : '&', escaped(name), escaped(written));
  }
  return text;
}

Failure refusal_of(int status, std::string_view body, const std::string& url) {
  const Result<json::value> reply = parse_json(body);
  if (!reply || !at(at(*reply, "error"), "message").is_string()) {
    return {Exit::unreachable, fmt::format("{} answered {}, and not as weir does", url, status)};
  }
  Exit exit = status >= 500 ? Exit::unreachable : Exit::failed;
  if (status == 401 || status == 403) exit = Exit::bad_key;
  if (status == 404) exit = Exit::not_found;
  return {exit, printable(shown(at(*reply, "error"), "message"))};
}

Task<> exchange_with(const http::ClientRequest& request, int& status, Result<std::string>& reply) {
  const std::unique_ptr<http::ClientCall> call = http::ClientCall::make();
  if (const Result<> sent = co_await call->send(request); !sent) {
    reply = sent.error();
    co_return;
  }
  status = call->status();
  const Result<std::string_view> body = co_await call->read_all(kReplyBytesMax);
  reply = body ? Result<std::string>{std::string{*body}} : body.error();
}

}  // namespace

std::vector<Option> client_options(std::vector<Option> own) {
  own.insert(own.end(),
             {json_option(),
              {"--url", "The gateway. Else WEIR_URL, else the one that uses the data directory"},
              {"--api-key",
               "The key to act with. Else WEIR_MASTER_KEY or WEIR_KEY, else the "
               "data directory's master key"},
              {"--data-dir",
               "Of a gateway on this machine. Else WEIR_DATA_DIR, ./weir-data or "
               "/var/lib/weir"}});
  return own;
}

Client::Client(const Arguments& given, Audience audience) {
  const std::filesystem::path directory = data_directory_of(given);
  const ServeOptions usual;
  const std::string local = first_given(
      {first_word(directory / "url"), fmt::format("http://{}:{}", usual.host, usual.port)});
  url_ = base_url(first_given({given.text("url"), variable("WEIR_URL"), local}));
  key_ =
      first_given({given.text("api-key"), audience == Audience::callers ? variable("WEIR_KEY") : "",
                   variable("WEIR_MASTER_KEY"), variable("WEIR_KEY")});
  // A key that was merely found goes only to the gateway that it belongs to.
  if (key_.empty() && (url_ == local || given.has("data-dir"))) {
    key_ = first_word(directory / "master_key");
  }
  if (key_.empty()) {
    throw Failure{Exit::bad_key,
                  fmt::format("no key for {}. Set WEIR_MASTER_KEY or WEIR_KEY, or name the "
                              "gateway's data directory with --data-dir",
                              url_)};
  }
}

json::value Client::get(std::string_view path, const json::object& query) const {
  return fetch_json({.path = path, .query = query});
}

json::value Client::post(std::string_view path, const json::value& body) const {
  return send("POST", path, body);
}

json::value Client::send(std::string_view method, std::string_view path,
                         const json::value& body) const {
  return fetch_json({.method = method, .path = path, .body = json_text(body)});
}

json::value Client::fetch_json(const Request& request) const {
  constexpr std::size_t kReplyDepthMax = 2 * kJsonDepthMax;  // A row wraps its metadata.
  Result<json::value> reply = parse_json(fetch(request), kReplyDepthMax);
  if (!reply) throw Failure{Exit::unreachable, url_ + " did not answer in JSON, as weir does"};
  return std::move(*reply);
}

std::string Client::fetch(const Request& request) const {
  const auto endpoint =
      http::make_endpoint(url_ + std::string{request.path} + query_text(request.query));
  if (!endpoint) throw Failure{Exit::bad_usage, "--url: " + endpoint.error().message};
  http::HeaderLines headers;
  headers.add("authorization", "Bearer " + key_);
  headers.add("content-type", request.content_type);
  const http::ClientRequest sent{request.method, endpoint->get(), &headers, {&request.body, 1}};
  int status = 0;
  Result<std::string> reply;
  http::run_on_new_loop([&] { return exchange_with(sent, status, reply); });
  if (!reply) {
    throw Failure{Exit::unreachable,
                  fmt::format("no answer from {}: {}\nStart it with `weir serve`, or say where it "
                              "is with --url.",
                              url_, reply.error().message)};
  }
  if (status / 100 != 2) throw refusal_of(status, *reply, url_);
  return std::move(*reply);
}

std::string escaped(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (path != "-" && (!file || std::filesystem::is_directory(path))) {
    throw Failure{Exit::bad_usage,
                  fmt::format("cannot read {}: {}", path,
                              std::generic_category().message(file ? EISDIR : errno))};
  }
  std::ostringstream content;
  content << (path == "-" ? std::cin.rdbuf() : file.rdbuf());
  return std::move(content).str();
}

}  // namespace weir::cli
