#pragma once

#include "http/server_exchange.h"

namespace weir::http {

// One caller's connection: its requests in turn, then its end.
class Connection {
 public:
  // `identity` is null without TLS.
  Connection(Socket socket, const ServerOptions& options, const TlsContext& identity);

  Task<> serve(Service& service);
  // Lets the present request finish and takes no more.
  void drain();
  // Ends the present request as if its caller had left.
  void abandon();

 private:
  Task<ServerExchange::Sequel> answer(Service& service, Fault fault);
  void set_idle(bool idle);
  Task<> close_gently();

  Link link_;
  ServerExchange* exchange_ = nullptr;
  bool idle_ = false;
};

}  // namespace weir::http
