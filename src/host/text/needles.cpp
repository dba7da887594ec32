#include "host/text/needles.h"

namespace cuvet::host {

void Needles::add(std::string_view needle, size_t id) {
  ++size_;
  std::string folded(needle);
  for (char& c : folded) c |= 0x20;
  for (const size_t offset : {0, 1}) {
    const uint32_t index = hash(&folded[offset]);
    taken_[index] = 1;
    uint16_t& slot = slots_[index];
    if (slot == 0) {
      slot = buckets_.size();
      buckets_.emplace_back();
    }
    Entry& entry = buckets_[slot].emplace_back(Entry{folded, offset, id});
    const size_t size =
        folded.copy(reinterpret_cast<char*>(&entry.head), sizeof entry.head, offset);
    std::memset(&entry.mask, 0xff, size);
  }
}

size_t Needles::next_candidate(const char* text, size_t at, size_t end) const {
  const auto slot = [&](size_t ahead) { return taken_[hash(text + at + ahead)]; };
  while (at + 8 <= end && (slot(0) | slot(2) | slot(4) | slot(6)) == 0) at += 8;
  while (at < end && slot(0) == 0) at += 2;
  return at;
}

}  // namespace cuvet::host
