#pragma once

#include <string>
#include <vector>

#include "package/input.h"

namespace cuvet {

// A name under which a file was found.
struct FoundFile {
  std::string path;
  std::string real_path;  // Differs if `path` is a link.
};

struct UnreadableFolder {
  std::string path;
  std::string cause;
};

struct Walk {
  std::vector<FoundFile> files;  // Sorted within each root.
  std::vector<UnreadableFolder> unreadable;
  std::vector<std::string> unfollowed;  // Links to folders outside the input.
};

// Lists every file under the input's roots, in parallel. Links to folders are not followed.
Walk walk(const Input& input);

}  // namespace cuvet
