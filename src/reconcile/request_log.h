#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>

#include "reconcile/options.h"
#include "tables/row.h"

namespace weir::reconcile {

// The rows of a per-request log, in about 100 bytes each.
class RequestLog {
 public:
  static constexpr std::int32_t kUnsaid = -1;

  struct Row {
    std::uint32_t id_start = 0;
    std::uint16_t id_size = 0;
    std::uint16_t model = 0;
    std::uint32_t line = 0;
    std::uint32_t first = 0;  // The place of the first row with this id.
    std::int32_t input = 0;
    std::int32_t output = 0;
    std::int32_t cached = kUnsaid;
    std::int32_t cache_write = kUnsaid;
    std::int32_t reasoning = kUnsaid;
    bool is_matched = false;
    // These two are kept on the first row with an id.
    bool has_entry = false;
    bool is_shared = false;  // Whether more than one row, or more than one entry, has the id.
    Time time = kNever;
    Nanodollars cost = kUnsaid;
  };

  RequestLog() = default;
  RequestLog(const RequestLog&) = delete;
  RequestLog& operator=(const RequestLog&) = delete;
  ~RequestLog() = default;

  static tables::Layout layout();
  void add(tables::Row& cells);

  // The first row that names the call, by the gateway's id or the provider's. Null if none does.
  Row* find(const RequestId& id, std::string_view provider_id);

  std::deque<Row>& rows() { return rows_; }
  [[nodiscard]] std::string_view id_of(const Row& row) const;
  [[nodiscard]] const std::string& model_of(const Row& row) const { return models_[row.model]; }
  // The times of the rows, or all time if one has none.
  [[nodiscard]] Span span() const { return all_have_times_ ? span_ : Span{}; }
  // How far a cost may be off by having been rounded for the file.
  [[nodiscard]] Nanodollars cost_rounding() const { return cost_rounding_; }

 private:
  // Looks rows up by id, storing only their places.
  struct ById {
    using is_transparent = void;
    const RequestLog* log;

    [[nodiscard]] std::string_view id(std::uint32_t place) const {
      return log->id_of(log->rows_[place]);
    }
    static std::string_view id(std::string_view text) { return text; }
    std::size_t operator()(const auto& key) const { return absl::HashOf(id(key)); }
    bool operator()(const auto& left, const auto& right) const { return id(left) == id(right); }
  };

  void keep_id(Row& row, std::string_view id);
  std::uint16_t number_of_model(tables::Row& cells);
  Nanodollars read_cost(tables::Row& cells);

  std::deque<Row> rows_;
  std::vector<std::string> id_blocks_;  // One growing string would need its size twice over.
  absl::flat_hash_set<std::uint32_t, ById, ById> firsts_{0, ById{this}, ById{this}};
  std::vector<std::string> models_;
  absl::flat_hash_map<std::string, std::uint16_t> model_numbers_;
  Span span_ = kNoSpan;
  bool all_have_times_ = true;
  bool has_gateway_ids_ = false;
  Nanodollars cost_rounding_ = kDollar;
};

}  // namespace weir::reconcile
