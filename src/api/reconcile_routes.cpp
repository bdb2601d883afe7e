#include "api/reconcile_routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcile/checks.h"
#include "reconcile/reconciler.h"
#include "reconcile/report_rows.h"
#include "reconcile/upload.h"
#include "storage/store.h"

namespace weir::api {
namespace {

using reconcile::Reconciler;

constexpr std::size_t kFileBytesMax = std::size_t{1} << 30U;
constexpr std::size_t kFilePieceBytes = std::size_t{256} * 1024;
constexpr std::int64_t kFindingsMax = 10'000;
constexpr std::int64_t kReportsByDefault = 20;
constexpr std::int64_t kReportsMax = 200;
constexpr int kRunStarted = 202;

struct RunOrder {
  reconcile::Options options;
  tables::DateOrder date_order = tables::DateOrder::unknown;
  bool in_background = false;
};

RunOrder read_run_order(Fields& fields) {
  RunOrder order;
  reconcile::Options& options = order.options;
  options.from = fields.time("from");
  options.to = fields.time("to");
  options.model = fields.text("model");
  options.apply = fields.flag("apply").value_or(false);
  options.undercharges = fields.flag("undercharges").value_or(false);
  options.limit = fields.integer("limit", 0, kFindingsMax).value_or(options.limit);
  order.in_background = fields.flag("background").value_or(false);
  if (options.span().is_empty()) fields.fail("to", "must be after from");
  if (options.undercharges && !options.apply) fields.fail("undercharges", "needs apply=true too");
  return order;
}

Result<RunOrder> read_check_order(Fields fields) {
  RunOrder order = read_run_order(fields);
  reconcile::Options& options = order.options;
  options.complete = fields.flag("complete").value_or(false);
  if (options.complete && !(options.from && options.to)) {
    fields.fail("complete", "needs from and to, the times for which the log is complete");
  }
  order.date_order =
      tables::date_order_named(fields.choice("date_order", {"day_first", "month_first"}));
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  return order;
}

// So that a parameter means the same in the query and in a JSON body.
json::object with_query(json::object body, const json::object& query) {
  for (auto& member : body) {
    if (member.value().is_int64()) member.value() = std::to_string(member.value().get_int64());
  }
  for (const auto& [name, value] : query) body[name] = value;
  return body;
}

Task<Result<Reply>> report_reply(Call& call, std::string id) {
  const auto read = [&](Database& db) -> Result<Reply> {
    Result<std::string> report = reconcile::find_report(db, id, call.services.clock.now());
    if (!report) return report.error();
    return text_reply("application/json", std::move(*report));
  };
  co_return co_await call.services.store.read(read);
}

Task<Result<Reply>> start_run(Call& call, Reconciler& reconciler, reconcile::Source source,
                              const RunOrder& order, Reconciler::Check check) {
  const Result<std::string> id =
      co_await reconciler.start(source, order.options, std::move(check), order.in_background);
  if (!id) co_return id.error();
  Result<Reply> reply = co_await report_reply(call, *id);
  if (reply && order.in_background) reply->status = kRunStarted;
  co_return reply;
}

// Replaces `piece` with the next kFilePieceBytes or so. It is shorter only at the end.
Task<Result<>> read_file_piece(http::Exchange& exchange, std::string& piece) {
  piece.clear();
  while (piece.size() < kFilePieceBytes) {
    const Result<std::string_view> more = co_await exchange.read_body_piece(kFileBytesMax);
    if (!more) co_return more.error();
    if (more->empty()) break;
    piece += *more;
  }
  co_return Result<>{};
}

// The parameters in a body that is no file. A log of one line is a JSON object too, but has counts.
std::optional<json::object> parameters_in(std::string_view body, std::string_view content_type) {
  if (body.empty() && (content_type.empty() || content_type.starts_with("application/json"))) {
    return json::object{};
  }
  const Result<json::value> value = parse_json(body);
  if (!value || !value->is_object()) return std::nullopt;
  const auto is_count = [](const auto& member) {
    const std::string name = tables::plain_name(member.key());
    return name.ends_with("tokens") || name.ends_with("id") || name == "usage";
  };
  if (std::ranges::any_of(value->get_object(), is_count)) return std::nullopt;
  return value->get_object();
}

// `piece` is its start.
Task<Result<>> read_upload(Call& call, Reconciler& reconciler, std::string& piece,
                           reconcile::Upload& upload) {
  Result<> read;
  const auto feed = [&] { read = piece.empty() ? upload.finish() : upload.feed(piece); };
  while (true) {
    // After an error the rest is read all the same, since few clients listen while they send.
    if (read) co_await reconciler.spare_time().run(feed);
    if (piece.empty()) co_return read;
    if (Result<> more = co_await read_file_piece(call.exchange, piece); !more) co_return more;
  }
}

Task<Result<Reply>> run_reconciliation(Call& call, Reconciler& reconciler) {
  std::string piece;
  if (Result<> read = co_await read_file_piece(call.exchange, piece); !read) co_return read.error();
  const std::string_view content_type = call.exchange.headers()["content-type"];
  if (content_type.starts_with("multipart/")) {
    co_return invalid("file", "must be the body itself, as curl --data-binary @FILE sends it");
  }
  const std::optional<json::object> in_body =
      piece.size() < kFilePieceBytes ? parameters_in(piece, content_type) : std::nullopt;
  const json::object parameters = with_query(in_body.value_or(json::object{}), call.parameters);
  const Result<RunOrder> order = read_check_order(Fields{parameters, {}, Fields::Source::query});
  if (!order) co_return order.error();
  if (in_body) {
    Reconciler::Check check = reconcile::check_inside;
    co_return co_await start_run(call, reconciler, reconcile::Source::ledger, *order,
                                 std::move(check));
  }

  auto upload = std::make_unique<reconcile::Upload>(order->date_order);
  const Result<> read = co_await read_upload(call, reconciler, piece, *upload);
  if (!read) co_return read.error();
  const reconcile::Source source = upload->source();
  Reconciler::Check check = [file = std::move(upload)](reconcile::Run& run) {
    return file->check(run);
  };
  co_return co_await start_run(call, reconciler, source, *order, std::move(check));
}

Result<Attodollars> read_token_price(const json::value& value, std::string_view field) {
  const std::string text = value.is_string() ? std::string{value.get_string()} : json_text(value);
  const std::optional<Attodollars> price = parse_decimal(text, kAttodollarScale);
  // A price that a program computed may end in noise: 1.5000000000000002e-07.
  const auto rounded = [&] {
    return parse_decimal(fmt::format("{:.18f}", value.get_double()), kAttodollarScale);
  };
  const std::optional<Attodollars> read = price || !value.is_double() ? price : rounded();
  if (read && *read <= kDollar * kDollar) return *read;
  return invalid(field, "must be dollars a token, from 0 to 1");
}

Task<Result<Reply>> run_repricing(Call& call, Reconciler& reconciler) {
  const json::object parameters = with_query(call.body.as_object(), call.parameters);
  Fields fields{parameters, {}, Fields::Source::query};
  fields.require({"model", "from", "to"});
  const RunOrder order = read_run_order(fields);
  reconcile::Repricing repricing{.charged_price = std::string{fields.text("charged_price")},
                                 .service_tier = std::string{fields.text("service_tier")}};
  for (const auto& member : parameters) {
    if (!is_price_field(member.key())) continue;
    if (const auto price = fields.read(member.key(), read_token_price)) {
      repricing.prices[member.key()] = *price;
    }
  }
  if (const Result<> checked = fields.check(); !checked) co_return checked.error();
  Reconciler::Check check = [repricing = std::move(repricing)](reconcile::Run& run) {
    return reconcile::reprice(run, repricing);
  };
  co_return co_await start_run(call, reconciler, reconcile::Source::reprice, order,
                               std::move(check));
}

Task<Result<Reply>> list_reconciliations(Call& call) {
  Fields query = call.query();
  const std::int64_t limit = query.integer("limit", 1, kReportsMax).value_or(kReportsByDefault);
  if (const Result<> checked = query.check(); !checked) co_return checked.error();
  const auto read = [&](Database& db) -> Result<Reply> {
    return json_reply(json::object{{"data", reconcile::newest_reports(db, limit, call.now)}});
  };
  co_return co_await call.services.store.read(read);
}

}  // namespace

void add_reconcile_routes(Router& router, Reconciler& reconciler) {
  router.add("POST", "/reconcile", Role::admin,
             [&](Call& call) { return run_reconciliation(call, reconciler); }, {.file = true});
  router.add("POST", "/reconcile/reprice", Role::admin,
             [&](Call& call) { return run_repricing(call, reconciler); });
  router.add("GET", "/reconcile", Role::read_only, list_reconciliations);
  router.add("GET", "/reconcile/{id}", Role::read_only,
             [](Call& call) { return report_reply(call, call.segment); });
}

}  // namespace weir::api
