#include "diagnosis/charge.h"

namespace weir {

std::int64_t first_sequence_after(Database& db, std::int64_t sequence) {
  Rows row = db.query("SELECT sequence FROM entries WHERE sequence > ? ORDER BY sequence LIMIT 1",
                      sequence);
  return row.next() ? row.integer(0) : sequence + 1;
}

void for_each_charge(Database& db, std::int64_t after, std::int64_t through,
                     absl::FunctionRef<bool(const Charge&)> visit) {
  Rows rows = db.query(
      "SELECT sequence, admitted_at, duration, key_id, user_id, team_id, customer, plan, session, "
      "agent, model, outcome, requests, input, cached, output, reasoning, price, cost, shape "
      "FROM entries WHERE sequence > ? AND sequence <= ? ORDER BY sequence",
      after, through);
  while (rows.next()) {
    int column = 0;
    const auto number = [&] { return rows.integer(column++); };
    const auto text = [&] { return rows.text(column++); };
    const Charge charge{.sequence = number(),
                        .admitted = Time{Micros{number()}},
                        .duration = Micros{number()},
                        .owners = {number(), number(), number()},
                        .customer = text(),
                        .plan = text(),
                        .session = text(),
                        .agent = text(),
                        .model = text(),
                        .outcome = static_cast<Outcome>(number()),
                        .requests = number(),
                        .input = number(),
                        .cached = number(),
                        .output = number(),
                        .reasoning = number(),
                        .price = text(),
                        .cost = number(),
                        .shape = text()};
    if (!visit(charge)) return;
  }
}

}  // namespace weir
