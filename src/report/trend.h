#pragma once

#include <cstdint>
#include <vector>

#include "report/chart.h"

namespace cuvet {

// A series of any length, kept as a few hundred points to plot. When it is full, neighbours merge.
class Trend {
 public:
  void add(double x, double y);

  std::vector<Point> means() const;
  std::vector<Point> peaks() const;  // So that a spike survives.

  // How many values each point stands for.
  uint64_t span() const { return span_; }

 private:
  struct Bucket {
    double x_sum, y_sum;
    double peak_x, peak_y;
    uint64_t count;

    void merge(const Bucket& other);
  };

  std::vector<Bucket> buckets_;
  uint64_t span_ = 1;
};

}  // namespace cuvet
