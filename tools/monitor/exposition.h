#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/latency.h"

namespace bloomgrid::tools {

// The samples of one scrape. Those with the same name and labels are added together.
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // A name that ends in _total is a counter's; any other, a gauge's.
  template <typename Number>
  void add(std::string_view name, std::string_view help, Number value, const Labels& labels = {}) {
    add_number(name, help, static_cast<double>(value), labels);
  }
  void add(std::string_view name, std::string_view help, const LatencyHistogram& times,
           const Labels& labels);
  // Takes over metrics of other names than this has.
  void include(const Exposition& other);

  // In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  void add_number(std::string_view name, std::string_view help, double value, const Labels& labels);
  prometheus::ClientMetric& series(std::string_view name, std::string_view help,
                                   prometheus::MetricType type, const Labels& labels);

  std::vector<prometheus::MetricFamily> families_;
};

// Anybody's bytes as a label's value: plain text as it is, and all else percent-encoded. No two
// inputs give the same value.
std::string label_value(std::string_view bytes);

}  // namespace bloomgrid::tools
