#pragma once

#include <cstdint>
#include <vector>

namespace cuvet::summary {

// Any number of positive values, in a few megabytes. It is exact for up to 131,072 distinct ones.
// Past that, values that share their leading bits are merged into their mean.
class Distribution {
 public:
  struct Bucket {
    double value;
    uint64_t count;
  };

  void add(double value);

  // Call it after the last `add`, and before any question.
  void settle();

  uint64_t count() const { return count_; }
  double sum() const { return sum_; }
  double largest() const { return largest_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }  // Ascending.

  // Between the two nearest ranks, as NumPy and spreadsheets do it. There must be a value.
  double quantile(double share) const;

  double mean_of_largest(uint64_t how_many) const;

  // The value at which the largest ones have made up this share of the sum.
  double value_at_share_of_sum(double share) const;

 private:
  double value_at(uint64_t rank) const;
  void merge_neighbours();

  std::vector<Bucket> buckets_;
  std::vector<double> unsorted_;
  int dropped_bits_ = 0;
  uint64_t count_ = 0;
  double sum_ = 0;
  double largest_ = 0;
};

}  // namespace cuvet::summary
