#include "commands/summarize/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cuvet::summary {
namespace {

constexpr size_t most_buckets = size_t{1} << 17;

}  // namespace

void Distribution::add(double value) {
  ++count_;
  sum_ += value;
  largest_ = std::max(largest_, value);
  unsorted_.push_back(value);
  if (unsorted_.size() == most_buckets) settle();
}

void Distribution::settle() {
  std::sort(unsorted_.begin(), unsorted_.end());
  std::vector<Bucket> merged;
  merged.reserve(buckets_.size() + unsorted_.size());
  auto older = buckets_.begin();
  for (const double value : unsorted_) {
    while (older != buckets_.end() && older->value < value) merged.push_back(*older++);
    merged.push_back({value, 1});
  }
  merged.insert(merged.end(), older, buckets_.end());
  buckets_ = std::move(merged);
  unsorted_ = {};
  for (merge_neighbours(); buckets_.size() > most_buckets; merge_neighbours()) ++dropped_bits_;
  buckets_.shrink_to_fit();
}

// The bits of positive doubles are in the order of their values.
void Distribution::merge_neighbours() {
  const auto key = [&](const Bucket& b) {
    return std::bit_cast<uint64_t>(b.value) >> dropped_bits_;
  };
  size_t kept = 0;
  for (const Bucket& bucket : buckets_) {
    if (kept == 0 || key(buckets_[kept - 1]) != key(bucket)) {
      buckets_[kept++] = bucket;
      continue;
    }
    Bucket& last = buckets_[kept - 1];
    last.count += bucket.count;
    last.value += (bucket.value - last.value) * static_cast<double>(bucket.count) /
                  static_cast<double>(last.count);
  }
  buckets_.resize(kept);
}

double Distribution::value_at(uint64_t rank) const {
  for (const Bucket& bucket : buckets_) {
    if (rank < bucket.count) return bucket.value;
    rank -= bucket.count;
  }
  return largest_;
}

double Distribution::quantile(double share) const {
  const double rank = share * static_cast<double>(count_ - 1);
  const auto below = static_cast<uint64_t>(rank);
  return std::lerp(value_at(below), value_at(below + 1), rank - static_cast<double>(below));
}

double Distribution::mean_of_largest(uint64_t how_many) const {
  double sum = 0;
  uint64_t left = how_many;
  for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend() && left > 0; ++bucket) {
    const uint64_t taken = std::min(left, bucket->count);
    sum += bucket->value * static_cast<double>(taken);
    left -= taken;
  }
  return sum / static_cast<double>(how_many);
}

double Distribution::value_at_share_of_sum(double share) const {
  double left = share * sum_;
  for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
    left -= bucket->value * static_cast<double>(bucket->count);
    if (left <= 0) return bucket->value;
  }
  return buckets_.front().value;
}

}  // namespace cuvet::summary
