#include "commands/slim/folder_copy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/lists.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/path.h"

namespace cuvet {
namespace {

namespace fs = std::filesystem;

void require_success(int status, const std::string& path) {
  if (status < 0) throw Error("cannot write {}: {}", path, errno_text());
}

// No one sees the partial folder, so its files need not appear atomically.
void copy_plain_file(const std::string& from, const std::string& to) {
  const Descriptor out(::open(to.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  require_success(out.get(), to);
  try {
    File::open(from).copy_to(out.get());
  } catch (const Error& error) {
    throw Error("cannot copy {}: {}", from, error.what());
  }
  copy_attributes(from, out.get());
}

}  // namespace

FolderCopy::FolderCopy(std::string source, const std::string& destination)
    : source_(std::move(source)),
      destination_(rooted_path(fs::weakly_canonical(fs::absolute(destination)).string())) {
  if (is_within(destination_, source_))
    throw Error("{} lies inside the input; use --in-place, or another place", destination);
  if (tree_.node(destination_) &&
      (!tree_.is_folder(destination_) || !tree_.list(destination_).empty()))
    throw Error("{} already exists", destination);
  // The name is fixed, so that a second run clears up after one that was killed.
  partial_ = join_path(parent_path(destination_),
                       fmt::format(".{}.cuvet-partial", file_name(destination_)));
  if (is_within(source_, partial_))
    throw Error("the input lies in {}, where the copy would be made; move it first", partial_);
  fs::remove_all(partial_);
  list(source_);
  for (const std::string& folder : folders_) make_folders(destination_of(folder));
}

FolderCopy::~FolderCopy() {
  std::error_code ignored;
  fs::remove_all(partial_, ignored);
}

void FolderCopy::list(const std::string& folder) {
  folders_.push_back(folder);
  std::vector<FolderEntry> entries;
  try {
    entries = tree_.list(folder);
  } catch (const Error& error) {
    throw Error("cannot copy {}: {}", folder, error.what());
  }
  for (const FolderEntry& entry : entries) {
    const std::string path = join_path(folder, entry.name);
    if (entry.kind == NodeKind::folder) list(path);
    if (entry.kind == NodeKind::link) links_.push_back(path);
    if (entry.kind == NodeKind::file) files_[id_of(path)].push_back(path);
  }
}

FileId FolderCopy::id_of(const std::string& path) const {
  const std::optional<Node> node = tree_.node(path);
  if (!node) throw Error("cannot copy {}: it has gone, or its folder cannot be entered", path);
  return node->id;
}

std::string FolderCopy::destination_of(const std::string& path) const {
  return partial_ + path.substr(source_.size());
}

void FolderCopy::mark_done(const std::string& path) {
  const std::lock_guard lock(mutex_);
  done_[id_of(path)] = path;
}

void FolderCopy::finish() {
  const auto files = map_to(files_, [](const auto& entry) { return &entry; });
  parallel_for(files.size(), [&](size_t i) {
    const auto& [id, names] = *files[i];
    const std::string* done = lookup(done_, id);
    const std::string& first = done != nullptr ? *done : names[0];
    if (done == nullptr) copy_plain_file(first, destination_of(first));
    for (const std::string& name : names)
      if (name != first)
        require_success(::link(destination_of(first).c_str(), destination_of(name).c_str()),
                        destination_of(name));
  });
  for (const std::string& link : links_)
    require_success(::symlink(tree_.link_target(link).c_str(), destination_of(link).c_str()),
                    destination_of(link));
  for (const std::string& folder : folders_)
    copy_attributes(folder,
                    Descriptor(::open(destination_of(folder).c_str(), O_RDONLY | O_CLOEXEC)).get());
  require_success(::rename(partial_.c_str(), destination_.c_str()), destination_);
}

}  // namespace cuvet
