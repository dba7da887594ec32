#include "report/trend.h"

#include "base/lists.h"

namespace cuvet {

void Trend::Bucket::merge(const Bucket& other) {
  x_sum += other.x_sum;
  y_sum += other.y_sum;
  count += other.count;
  if (other.peak_y <= peak_y) return;
  peak_x = other.peak_x;
  peak_y = other.peak_y;
}

void Trend::add(double x, double y) {
  constexpr size_t most = 512;
  const Bucket value{x, y, x, y, 1};
  if (!buckets_.empty() && buckets_.back().count < span_) return buckets_.back().merge(value);
  if (buckets_.size() == most) {
    for (size_t i = 0; i < most / 2; ++i) {
      buckets_[i] = buckets_[2 * i];
      buckets_[i].merge(buckets_[2 * i + 1]);
    }
    buckets_.resize(most / 2);
    span_ *= 2;
  }
  buckets_.push_back(value);
}

std::vector<Point> Trend::means() const {
  return map_to(buckets_, [](const Bucket& bucket) {
    const auto count = static_cast<double>(bucket.count);
    return Point{bucket.x_sum / count, bucket.y_sum / count};
  });
}

std::vector<Point> Trend::peaks() const {
  return map_to(buckets_, [](const Bucket& bucket) { return Point{bucket.peak_x, bucket.peak_y}; });
}

}  // namespace cuvet
