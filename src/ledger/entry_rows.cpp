#include "ledger/entry_rows.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace weir {
namespace {

template <typename Pair>
std::string pairs_text(const std::vector<Pair>& pairs) {
  std::string text;
  for (const auto& [id, number] : pairs) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", id, number);
  }
  return text;
}

template <typename Pair>
std::vector<Pair> read_pairs(std::string_view text) {
  const auto take_number = [&] {
    std::int64_t number = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    text.remove_prefix(std::min<std::size_t>(text.size(), end - text.data() + 1));
    return number;
  };
  std::vector<Pair> pairs;
  while (!text.empty()) pairs.push_back({take_number(), take_number()});
  return pairs;
}

}  // namespace

void insert_entry(Database& db, const Entry& entry) {
  const Owners& owners = entry.owners;
  const TokenUsage& usage = entry.usage;
  Rows row = db.new_row("entries", entry.sequence, entry.id.time,
                        static_cast<std::int64_t>(entry.id.random), entry.duration.count(),
                        owners.key, owners.user, owners.team, owners.customer);
  for (const std::string* text : {&entry.customer, &entry.plan, &entry.session, &entry.agent,
                                  &entry.model, &entry.deployment, &entry.provider_id}) {
    row.borrow(*text);
  }
  for (const std::int64_t number :
       {static_cast<std::int64_t>(entry.protocol), static_cast<std::int64_t>(entry.outcome),
        static_cast<std::int64_t>(entry.estimated), entry.requests, usage.input, usage.cached,
        usage.cache_write, usage.audio_input, usage.output, usage.reasoning, usage.audio_output,
        usage.cache_write_hour, usage.searches}) {
    row.bind(number);
  }
  row.borrow(entry.price);
  row.bind(entry.cost);
  row.bind(entry.operator_cost);
  const std::array lists{pairs_text(entry.grants), pairs_text(entry.discounts),
                         pairs_text(entry.tallies)};
  for (const std::string& list : lists) row.borrow(list);
  row.bind(entry.amends);
  row.borrow(entry.reason);
  row.bind(Blob{entry.shape});
  row.next();
}

Entry read_entry(const Rows& row) {
  int column = 0;
  const auto number = [&] { return row.integer(column++); };
  const auto text = [&] { return std::string{row.text(column++)}; };
  return {
      .sequence = number(),
      .id = {Time{Micros{number()}}, static_cast<std::uint64_t>(number())},
      .duration = Micros{number()},
      .owners = {number(), number(), number(), number()},
      .customer = text(),
      .plan = text(),
      .session = text(),
      .agent = text(),
      .model = text(),
      .deployment = text(),
      .provider_id = text(),
      .protocol = static_cast<Protocol>(number()),
      .outcome = static_cast<Outcome>(number()),
      .estimated = number() != 0,
      .requests = number(),
      .usage = {number(), number(), number(), number(), number(), number(), number(), number(),
                number()},
      .price = text(),
      .cost = number(),
      .operator_cost = number(),
      .grants = read_pairs<GrantPayment>(text()),
      .discounts = read_pairs<Discount>(text()),
      .tallies = read_pairs<SessionTally>(text()),
      .amends = number(),
      .reason = text(),
      .shape = text(),
  };
}

std::vector<GrantPayment> read_payments(std::string_view text) {
  return read_pairs<GrantPayment>(text);
}

std::vector<Discount> read_discounts(std::string_view text) { return read_pairs<Discount>(text); }

std::optional<Entry> find_entry(Database& db, std::int64_t sequence) {
  Rows rows = db.query("SELECT * FROM entries WHERE sequence = ?", sequence);
  if (!rows.next()) return std::nullopt;
  return read_entry(rows);
}

void for_each_entry_after(Database& db, std::int64_t sequence,
                          absl::FunctionRef<void(const Entry&)> visit) {
  Rows rows = db.query("SELECT * FROM entries WHERE sequence > ? ORDER BY sequence", sequence);
  while (rows.next()) visit(read_entry(rows));
}

}  // namespace weir
