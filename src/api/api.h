#pragma once

#include "api/router.h"
#include "core/background.h"

namespace weir::api {

// Every route other than a proxied model call. One serves all threads.
class Api {
 public:
  // Starts with the routes for accounts, plans, grants, spend and health.
  explicit Api(Services services);

  Router& router() { return router_; }

  // Always answers, with x-request-id: 404 for an unknown path, 405 for a wrong method, and 501 for
  // a route of LiteLLM or OpenAI that weir does not serve.
  Task<> handle(http::Exchange& exchange);

 private:
  Task<Result<Reply>> dispatch(http::Exchange& exchange, Time now, http::HeaderLines& headers);

  Services services_;
  Background background_{1};
  Router router_;
};

}  // namespace weir::api
