#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "package/tree.h"

namespace cuvet {

// Copies a folder, with its modes, times, symbolic links and the hard links within it. The copy is
// made under another name, and takes its own only when it is whole.
class FolderCopy {
 public:
  // Makes the folders. `destination` must not exist, or be empty.
  FolderCopy(std::string source, const std::string& destination);
  FolderCopy(const FolderCopy&) = delete;
  FolderCopy& operator=(const FolderCopy&) = delete;
  ~FolderCopy();

  // For files that the caller writes itself. Any thread may call these.
  std::string destination_of(const std::string& path) const;
  void mark_done(const std::string& path);

  // Copies all the rest.
  void finish();

 private:
  void list(const std::string& folder);
  FileId id_of(const std::string& path) const;

  DiskTree tree_;
  std::string source_;
  std::string destination_;
  std::string partial_;
  std::vector<std::string> folders_;
  std::vector<std::string> links_;
  std::map<FileId, std::vector<std::string>> files_;
  std::mutex mutex_;
  std::map<FileId, std::string> done_;
};

}  // namespace cuvet
