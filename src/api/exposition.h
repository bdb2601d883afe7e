#pragma once

#include <prometheus/metric_family.h>

#include <span>
#include <string>
#include <vector>

#include "core/histogram.h"

namespace weir::api {

using Labels = std::vector<prometheus::ClientMetric::Label>;

inline Labels with(Labels labels, std::string name, std::string_view value) {
  labels.push_back({std::move(name), std::string{value}});
  return labels;
}

// Samples, gathered by metric into Prometheus's text format.
class Exposition {
 public:
  struct Metric {
    std::string_view name;  // That of a counter ends in _total.
    std::string_view help;
  };

  template <typename Number>
  void add(Metric metric, Labels labels, Number value) {
    add_sample(metric, std::move(labels), static_cast<double>(value));
  }
  // Leaves an empty one out. Its values are divided by `per_unit`.
  template <const auto& Bounds>
  void add(Metric metric, Labels labels, const Histogram<Bounds>& histogram, double per_unit) {
    if (histogram.count() == 0) return;
    add_buckets(metric, std::move(labels), {Bounds, histogram.buckets, histogram.sum, per_unit});
  }

  [[nodiscard]] std::string text() const;

 private:
  struct Buckets {
    std::span<const std::int64_t> bounds;
    std::span<const std::int64_t> counts;
    std::int64_t sum = 0;
    double per_unit = 1;
  };

  void add_sample(Metric metric, Labels labels, double value);
  void add_buckets(Metric metric, Labels labels, const Buckets& buckets);
  prometheus::ClientMetric& series(Metric metric, prometheus::MetricType type, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace weir::api
