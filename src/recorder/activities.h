// Sums up what CUPTI saw on the GPU, and the driver's compilations.
#pragma once

#include <map>
#include <mutex>

#include "recorder/cupti.h"
#include "recorder/journal.h"

namespace cuvet::recorder {

class Activities {
 public:
  Activities(Journal& journal, const Cupti& cupti, bool keep_spans)
      : journal_(journal), cupti_(cupti), spans_left_(keep_spans ? journal::most_spans : 0) {}

  void read(uint8_t* buffer, size_t filled);

 private:
  void add(const KernelActivity& kernel, Ref name);
  void add(const MemoryActivity& memory);
  Entry<journal::Work> count(const journal::Work& work, journal::Span span);

  Journal& journal_;
  const Cupti& cupti_;
  std::mutex mutex_;
  std::map<std::array<uint64_t, 7>, Entry<journal::Work>> work_;
  uint32_t spans_left_;
};

}  // namespace cuvet::recorder
