#include "recorder/journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace cuvet::recorder {

uint64_t now() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

Journal::Journal(const std::string& folder) : path_(folder + "/journal-XXXXXX") {
  const int descriptor = ::mkostemp(path_.data(), O_CLOEXEC);
  full_ = descriptor < 0;
  if (!full_) ::close(descriptor);
  process_ = add(journal::Process{.pid = ::getpid(), .parent = ::getppid(), .start = now()});
}

// The file is opened anew each time: programs close descriptors that they do not know.
char* Journal::map_chunk() {
  const uint64_t start = uint64_t{chunks_} * journal::chunk_size;
  rlimit file_size{};  // To pass it would raise SIGXFSZ.
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  if (chunks_ == journal::most_chunks || start + journal::chunk_size > file_size.rlim_cur)
    return nullptr;
  const int descriptor = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  // Without blocks behind it, a store to the mapping would raise SIGBUS on a full disk.
  void* chunk = ::posix_fallocate(descriptor, start, journal::chunk_size) != 0
                    ? MAP_FAILED
                    : ::mmap(nullptr, journal::chunk_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                             descriptor, start);
  ::close(descriptor);
  return chunk == MAP_FAILED ? nullptr : static_cast<char*>(chunk);
}

Entry<char> Journal::append(journal::Kind kind, const void* data, uint32_t size) {
  const uint32_t room = sizeof(journal::Head) + (size + 7) / 8 * 8;
  if (room > journal::chunk_size - used_) {
    chunk_ = full_ ? nullptr : map_chunk();
    if (chunk_ == nullptr) {
      full_ = true;
      if (process_) process_->full = 1;
      chunk_ = new char[journal::chunk_size];
    }
    ++chunks_;
    used_ = 0;
  }
  auto* head = reinterpret_cast<journal::Head*>(chunk_ + used_);
  char* body = reinterpret_cast<char*>(head + 1);
  std::memcpy(body, data, size);
  head->kind = kind;
  std::atomic_ref(head->size).store(size, std::memory_order_release);  // Now it exists.
  used_ += room;
  return {body,
          full_ ? 0 : static_cast<Ref>((chunks_ - 1) * journal::chunk_size + (body - chunk_))};
}

Ref Journal::text(std::string_view text) {
  if (text.empty()) return 0;
  text = text.substr(0, journal::chunk_size / 4);
  const std::lock_guard lock(mutex_);
  if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
  const Entry<char> entry = append(journal::Kind::text, text.data(), text.size());
  texts_.emplace(std::string_view(entry.record, text.size()), entry.ref);
  return entry.ref;
}

}  // namespace cuvet::recorder
