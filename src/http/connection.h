#pragma once

#include <boost/intrusive/list.hpp>

#include "http/server_exchange.h"

namespace weir::http {

// One caller's connection: its requests in turn, then its end.
class Connection : public boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // Connections whose handler is not running, those longest so first.
  using Unused = boost::intrusive::list<Connection, boost::intrusive::constant_time_size<false>>;

  // `identity` is null without TLS.
  Connection(Socket socket, const ServerOptions& options, const TlsContext& identity);

  Task<> serve(Service& service, Unused& unused);
  [[nodiscard]] bool has_input() const { return link_.channel.peek() == Channel::Peer::talking; }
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
