#include "tools/monitor/exposition.h"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <cctype>
#include <limits>

#include "common/base/units.h"

namespace bloomgrid::tools {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

ClientMetric& Exposition::series(std::string_view name, std::string_view help, MetricType type,
                                 const Labels& labels) {
  auto family = std::ranges::find(families_, name, &MetricFamily::name);
  if (family == families_.end()) {
    family = families_.insert(family, {std::string(name), std::string(help), type});
  }
  const auto found = std::ranges::find(family->metric, labels, &ClientMetric::label);
  return found != family->metric.end() ? *found : *family->metric.insert(found, {.label = labels});
}

void Exposition::add_number(std::string_view name, std::string_view help, double value,
                            const Labels& labels) {
  if (name.ends_with("_total")) {
    series(name, help, MetricType::Counter, labels).counter.value += value;
  } else {
    series(name, help, MetricType::Gauge, labels).gauge.value += value;
  }
}

void Exposition::add(std::string_view name, std::string_view help, const LatencyHistogram& times,
                     const Labels& labels) {
  constexpr auto& kBounds = LatencyHistogram::kBoundsMicros;
  ClientMetric::Histogram& sum = series(name, help, MetricType::Histogram, labels).histogram;
  sum.bucket.resize(times.counts.size());
  std::uint64_t count = 0;
  for (std::size_t index = 0; index < times.counts.size(); ++index) {
    count += times.counts[index];
    sum.bucket[index].cumulative_count += count;
    sum.bucket[index].upper_bound = index < kBounds.size()
                                        ? static_cast<double>(kBounds[index]) / 1e6
                                        : std::numeric_limits<double>::infinity();
  }
  sum.sample_count += count;
  sum.sample_sum += static_cast<double>(times.sum_nanos) / 1e9;
}

void Exposition::include(const Exposition& other) {
  families_.insert(families_.end(), other.families_.begin(), other.families_.end());
}

std::string Exposition::text() const { return prometheus::TextSerializer().Serialize(families_); }

std::string label_value(std::string_view bytes) {
  const bool needs_no_escape = quote(bytes).size() == bytes.size() + 2;
  if (needs_no_escape && bytes.find_first_of("%<>&'") == std::string_view::npos) {
    return std::string(bytes);
  }
  std::string encoded;
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    const bool plain = std::isalnum(code) != 0 || byte == '-' || byte == '.' || byte == '_';
    encoded += plain ? std::string(1, byte) : fmt::format("%{:02X}", code);
  }
  return encoded;
}

}  // namespace bloomgrid::tools
