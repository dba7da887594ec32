// Writes the journal (recorder/journal_records.h). Any thread may call it.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "recorder/journal_records.h"

namespace cuvet::recorder {

using journal::Ref;

// A record that stays where it is for the life of the process, so that it can be updated.
template <class Record>
struct Entry {
  Record* record = nullptr;
  Ref ref = 0;

  Record* operator->() const { return record; }
  explicit operator bool() const { return record != nullptr; }
};

uint64_t now();

class Journal {
 public:
  // Makes a new file in `folder`, with the record of this process.
  explicit Journal(const std::string& folder);

  // Once the disk is full, records go to plain memory and have no Ref.
  template <class Record>
  Entry<Record> add(const Record& record) {
    const std::lock_guard lock(mutex_);
    const Entry<char> entry = append(Record::kind, &record, sizeof record);
    return {reinterpret_cast<Record*>(entry.record), entry.ref};
  }

  // Equal texts are stored once. A text is cut at 64 KiB.
  Ref text(std::string_view text);

  journal::Process& process() { return *process_.record; }

 private:
  Entry<char> append(journal::Kind kind, const void* data, uint32_t size);
  char* map_chunk();

  std::mutex mutex_;
  std::string path_;
  char* chunk_ = nullptr;
  uint32_t chunks_ = 0;
  uint32_t used_ = journal::chunk_size;
  bool full_ = false;
  std::unordered_map<std::string_view, Ref> texts_;
  Entry<journal::Process> process_;
};

}  // namespace cuvet::recorder
