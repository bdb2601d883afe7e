#pragma once

#include <boost/json/object.hpp>

#include "cli/command.h"
#include "core/json.h"

namespace weir::cli {

// `own`, followed by --json and the options that say where the gateway is and which key to use.
std::vector<Option> client_options(std::vector<Option> own = {});

// Requests to a running gateway. Any answer but a 2xx throws a Failure with the gateway's message.
class Client {
 public:
  // Which of WEIR_MASTER_KEY and WEIR_KEY comes first.
  enum class Audience : std::uint8_t { operators, callers };

  // Throws if there is no key to use.
  explicit Client(const Arguments& given, Audience audience = Audience::operators);

  // `query` has strings and numbers; null and empty ones are left out.
  json::value get(std::string_view path, const json::object& query = {}) const;
  json::value post(std::string_view path, const json::value& body) const;
  json::value send(std::string_view method, std::string_view path, const json::value& body) const;

  struct Request {
    std::string_view method = "GET";
    std::string_view path;
    json::object query;
    std::string_view body;
    std::string_view content_type = "application/json";
  };
  [[nodiscard]] std::string fetch(const Request& request) const;  // The reply's body as it came.
  json::value fetch_json(const Request& request) const;

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::string url_;
  std::string key_;
};

// A name or id, escaped to stand in a path or query.
std::string escaped(std::string_view text);

// A whole file, or standard input for "-". Throws.
std::string read_file(const std::string& path);

}  // namespace weir::cli
