#pragma once

#include <memory>
#include <string>

#include "http/channel.h"
#include "http/exchange.h"
#include "http/reader.h"
#include "http/server.h"

namespace weir::http {

// What an exchange borrows from its connection.
struct Link {
  Link(Socket socket, const ServerOptions& options)
      : options{options},
        channel{std::move(socket)},
        reader{Parser::Kind::request, options.max_header_bytes} {}

  const ServerOptions& options;
  Channel channel;
  Reader reader;
  bool draining = false;  // The server wants no further request.
};

// How long a caller may take over a body.
Patience body_patience(const ServerOptions& options);

// Why a request could not be read, in words for the caller.
Error request_error(Fault fault, const Link& link);

// The exchange for the request whose head the link's reader holds.
class ServerExchange final : public Exchange {
 public:
  // What the connection must do once the handler has returned.
  enum class Sequel : std::uint8_t { next_request, close, reset };

  explicit ServerExchange(Link& link);
  ServerExchange(const ServerExchange&) = delete;
  ServerExchange& operator=(const ServerExchange&) = delete;
  ~ServerExchange() override { stop_watching(); }

  [[nodiscard]] std::string_view method() const override { return request_.method; }
  [[nodiscard]] std::string_view path() const override { return path_; }
  [[nodiscard]] std::string_view query() const override { return query_; }
  [[nodiscard]] const Headers& headers() const override { return request_.headers; }
  Task<Result<std::string_view>> read_body(std::size_t max_bytes) override;
  void keep_within(std::int64_t buffer_budget) override { link_.reader.keep_within(buffer_budget); }
  Task<Result<std::string_view>> read_body_piece(std::size_t max_total_bytes) override;
  void free_body() override { link_.reader.free_body(); }

  Task<bool> respond(int status, const HeaderLines& headers, std::string_view body) override;
  void start_stream(int status, const HeaderLines& headers) override;
  Task<bool> write(std::string_view data) override { return send_part(data, false); }
  Task<bool> finish_stream(std::string_view last) override { return send_part(last, true); }

  [[nodiscard]] bool caller_left() const override { return left_; }
  void on_caller_left(Job job) override;
  void leave_on_drain() override;

  void mark_caller_left();
  void drain();
  [[nodiscard]] bool owes_response() const { return !left_ && stage_ <= Stage::head_ready; }
  [[nodiscard]] Sequel sequel() const;

 private:
  enum class Stage : std::uint8_t { unanswered, head_ready, sending, finished };
  enum class Framing : std::uint8_t { length, chunks, until_close, no_body };

  Task<Fault> invite_body();
  Error fail_body(Fault fault);
  void prepare_head(int status, const HeaderLines& headers, std::optional<std::size_t> length);
  Task<bool> send_part(std::string_view data, bool last);
  [[nodiscard]] bool awaits_continue() const;
  [[nodiscard]] bool can_keep_alive() const;

  void watch_caller();
  void check_caller();
  void check_caller_soon();
  void stop_watching();
  void run_left_job_soon();

  Link& link_;
  const Message& request_;
  std::string_view path_;
  std::string_view query_;
  std::size_t piece_bytes_ = 0;  // Of all the pieces given so far.

  Buffer head_buffer_;
  std::string_view head_;  // Empty once sent.
  Stage stage_ = Stage::unanswered;
  Framing framing_ = Framing::length;
  bool keep_alive_ = false;
  bool sent_continue_ = false;
  bool body_failed_ = false;
  bool stalled_ = false;
  bool leaves_on_drain_ = false;

  bool left_ = false;
  Job on_left_;
  std::unique_ptr<Timer> check_timer_;
  std::unique_ptr<Timer> left_timer_;
};

}  // namespace weir::http
