#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounts/caller.h"
#include "accounts/fields.h"
#include "core/task.h"
#include "http/exchange.h"

namespace weir {

class SharedCounters;
class Accounts;
class Background;
class Ledger;
class Store;
struct Config;

namespace api {

struct Services {
  Store& store;
  Ledger& ledger;
  Accounts& accounts;
  const Clock& clock;
  std::function<std::shared_ptr<const Config>()> config;
  const SharedCounters* shared_counters = nullptr;  // Null on a single node.
  std::function<bool()> admits_calls;
};

// One request to a route, authenticated and parsed.
struct Call {
  const Services& services;
  Background& background;  // For rendering a long reply.
  http::Exchange& exchange;
  Time now;
  Caller caller;            // Has no parties on a route that is open to anyone.
  std::string_view secret;  // The key as presented.
  std::string segment;      // What the pattern's {…} matched, decoded.
  json::object parameters;  // Of the query, decoded. Empty ones are left out.
  json::value body;         // An object, empty if none was sent; an array only if the route says.

  [[nodiscard]] Fields query() const { return Fields{parameters, {}, Fields::Source::query}; }
  [[nodiscard]] Fields fields() const { return Fields{body.as_object()}; }
};

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
  http::HeaderLines headers;
};

Reply json_reply(const json::value& value);
Reply text_reply(std::string content_type, std::string body);

using Handler = std::function<Task<Result<Reply>>(Call&)>;

struct BodyRule {
  std::size_t max_bytes = std::size_t{256} * 1024;
  bool array = false;  // Whether an array may stand in place of the object.
  bool file = false;   // Whether the handler reads the body itself.
};

inline constexpr std::optional<Role> kAnyone;

struct Route {
  std::string method;
  std::string pattern;  // A path, of which one segment may be a placeholder: "/plans/{name}".
  // Role::caller admits every key and an admin passes everywhere. Otherwise the role must be this
  // one: a read-only key cannot meter, nor a metering key read.
  std::optional<Role> role;
  Handler handler;
  BodyRule body;
};

class Router {
 public:
  struct Match {
    const Route* route = nullptr;
    std::string_view segment;  // Still percent-encoded.
    std::string allowed;       // With no route: the methods that the path does have.
  };

  // Only before serving starts. The first route that matches is taken.
  void add(std::string method, std::string pattern, std::optional<Role> role, Handler handler,
           BodyRule body = {});
  [[nodiscard]] Match find(std::string_view method, std::string_view path) const;
  [[nodiscard]] const std::vector<Route>& routes() const { return routes_; }

 private:
  std::vector<Route> routes_;
};

}  // namespace api
}  // namespace weir
