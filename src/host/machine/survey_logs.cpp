#include <fcntl.h>
#include <unistd.h>

#include "base/lists.h"
#include "host/machine/survey.h"
#include "host/text/log_reader.h"

namespace cuvet::host {
namespace {

// Each read gives one record of the kernel's ring, which holds this boot only.
bool read_kernel_ring(Timeline& timeline) {
  const Descriptor ring(::open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!ring) return false;
  constexpr size_t largest_ring = 64 * mib;
  std::string text;
  char record[8 * kib];
  while (text.size() < largest_ring) {
    const ssize_t size = ::read(ring.get(), record, sizeof record);
    if (size > 0)
      text.append(record, size);
    else if (size == 0 || errno != EPIPE)  // EPIPE: a record was overwritten while we read.
      break;
  }
  read_log_text(text, "/dev/kmsg", timeline);
  return !text.empty();
}

bool read_machine_log(const Machine& machine, const std::string& path, Timeline& timeline) {
  const Descriptor file = machine.open(path);
  if (!file) return false;
  try {
    if (const std::string damage = read_log(file, path, timeline); !damage.empty())
      machine.note_unread(fmt::format("the end of {}: {}", path, damage));
    return true;
  } catch (const Error& error) {
    machine.note_unread(fmt::format("{}: {}", path, error.what()));
    return false;
  }
}

}  // namespace

void survey_logs(const Machine& machine, const System& system, Timeline& timeline) {
  const auto read = [&](const char* path) { return read_machine_log(machine, path, timeline); };
  // A container's log files are those of its image. `sos_commands` is where `sos report` keeps
  // what commands printed.
  constexpr const char* kernel_logs[] = {"/sos_commands/kernel/dmesg", "/var/log/kern.log",
                                         "/var/log/messages", "/var/log/syslog", "/var/log/dmesg"};
  const bool found = (machine.is_live() && read_kernel_ring(timeline)) ||
                     (!system.container && any_of(kernel_logs, read));
  if (!found)
    machine.note_unread(machine.is_live()
                            ? "the kernel log; for that, run `sudo dmesg | cuvet doctor -`"
                            : "the kernel log; copy it to /var/log/dmesg, or name it as a FILE");
  read("/sos_commands/nvidia/nvidia-smi_-q");
  if (machine.text("/sys/fs/selinux/enforce") == "1") read("/var/log/audit/audit.log");
}

}  // namespace cuvet::host
