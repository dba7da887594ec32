#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace cuvet {

// Of at least one value.
inline double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The sample standard deviation over the mean, which is what nvbench calls noise.
inline double noise_of(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return mean > 0 ? std::sqrt(squares / (values.size() - 1)) / mean : 0;
}

}  // namespace cuvet
