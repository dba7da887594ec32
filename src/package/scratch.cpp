#include "package/scratch.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/output.h"

namespace cuvet {
namespace {

Descriptor open_unnamed() {
  Descriptor descriptor(::open(scratch_folder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (descriptor) return descriptor;
  std::string path = scratch_folder() + "/cuvet-XXXXXX";
  descriptor = Descriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (!descriptor) throw Error("{}", errno_text());
  ::unlink(path.c_str());
  return descriptor;
}

}  // namespace

void Scratch::append(std::string_view data) {
  try {
    if (!descriptor_) descriptor_ = std::make_shared<Descriptor>(open_unnamed());
    write_fully(descriptor_->get(), data);
  } catch (const Error& error) {
    throw Error("cannot unpack into {}: {}; set TMPDIR to a folder with room", scratch_folder(),
                error.what());
  }
  size_ += data.size();
}

}  // namespace cuvet
