#include "host/machine/machine.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "text/decoder.h"

namespace cuvet::host {

const std::string* Machine::variable(std::string_view name) const {
  return lookup(variables_, name);
}

std::string Machine::real_path(std::string_view path) const {
  const auto found = tree_.resolve(path);
  return found ? found->path : "";
}

std::string Machine::link_name(std::string_view path) const {
  const std::string folder = real_path(parent_path(path));
  if (folder.empty()) return "";
  return std::string(file_name(tree_.link_target(join_path(folder, file_name(path)))));
}

std::string Machine::program(std::string_view name) const {
  for (const char* folder :
       {"/usr/bin", "/usr/local/bin", "/usr/sbin", "/bin", "/sbin", "/usr/local/nvidia/toolkit"})
    if (tree_.is_file(join_path(folder, name))) return join_path(folder, name);
  return "";
}

Descriptor Machine::open(const std::string& path) const {
  const auto found = tree_.resolve(path);
  if (!found || found->node.kind != NodeKind::file) return Descriptor();
  Descriptor file(::open((root_ + found->path).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) note_unread(fmt::format("{}: {}", path, errno_text()));
  return file;
}

std::optional<std::string> Machine::bytes(const std::string& path, size_t most) const {
  const Descriptor file = open(path);
  if (!file) return std::nullopt;
  std::string content;
  char block[16 * kib];
  while (content.size() < most) {
    const ssize_t size = ::read(file.get(), block, std::min(sizeof block, most - content.size()));
    if (size < 0) return std::nullopt;  // How sysfs says that a device has no such property.
    if (size == 0) break;
    content.append(block, size);
  }
  return content;
}

std::string Machine::text(const std::string& path) const {
  return std::string(trim(decode_text(bytes(path).value_or(""))));
}

std::optional<unsigned> Machine::device_major(const std::string& path) const {
  struct stat status {};
  const std::string real = real_path(path);
  if (real.empty() || ::stat((root_ + real).c_str(), &status) != 0 || !S_ISCHR(status.st_mode))
    return std::nullopt;
  return major(status.st_rdev);
}

}  // namespace cuvet::host
