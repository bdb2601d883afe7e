#include "api/exposition.h"

#include <prometheus/text_serializer.h>

#include <limits>

namespace weir::api {

using prometheus::MetricType;

prometheus::ClientMetric& Exposition::series(Metric metric, MetricType type, Labels labels) {
  auto family = std::ranges::find(families_, metric.name, &prometheus::MetricFamily::name);
  if (family == families_.end()) {
    family = families_.insert(family, {std::string{metric.name}, std::string{metric.help}, type});
  }
  prometheus::ClientMetric& added = family->metric.emplace_back();
  added.label = std::move(labels);
  return added;
}

void Exposition::add_sample(Metric metric, Labels labels, double value) {
  if (metric.name.ends_with("_total")) {
    series(metric, MetricType::Counter, std::move(labels)).counter.value = value;
  } else {
    series(metric, MetricType::Gauge, std::move(labels)).gauge.value = value;
  }
}

void Exposition::add_buckets(Metric metric, Labels labels, const Buckets& buckets) {
  auto& histogram = series(metric, MetricType::Histogram, std::move(labels)).histogram;
  histogram.sample_sum = static_cast<double>(buckets.sum) / buckets.per_unit;
  for (std::size_t i = 0; i < buckets.counts.size(); ++i) {
    histogram.sample_count += buckets.counts[i];
    const double bound = i < buckets.bounds.size()
                             ? static_cast<double>(buckets.bounds[i]) / buckets.per_unit
                             : std::numeric_limits<double>::infinity();
    histogram.bucket.push_back({histogram.sample_count, bound});
  }
}

std::string Exposition::text() const { return prometheus::TextSerializer{}.Serialize(families_); }

}  // namespace weir::api
