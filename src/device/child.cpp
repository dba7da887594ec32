#include "device/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "base/output.h"

namespace cuvet {
namespace {

constexpr char end_of_field = '\0';
constexpr char end_of_record = '\x1e';
constexpr char end_of_work = '\x04';

[[noreturn]] void be_child(int pipe, const std::function<void(const SendRecord&)>& body) {
  // A stuck child must not hold our output open, and stub libraries print warnings.
  const int nowhere = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, stream);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  try {
    body([&](const Record& record) {
      std::string bytes;
      for (const std::string& field : record) bytes += field + end_of_field;
      write_fully(pipe, bytes + end_of_record);
    });
    write_fully(pipe, {&end_of_work, 1});
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

std::vector<Record> split_records(std::string_view bytes) {
  std::vector<Record> records;
  Record record;
  while (!bytes.empty()) {
    const size_t end = bytes[0] == end_of_record ? 0 : bytes.find(end_of_field);
    if (end == std::string_view::npos) break;
    if (bytes[0] == end_of_record)
      records.push_back(std::exchange(record, {}));
    else
      record.emplace_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  return records;
}

}  // namespace

ChildRun run_in_child(std::chrono::milliseconds patience,
                      const std::function<void(const SendRecord&)>& body) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw Error("cannot start a process: {}", errno_text());
  if (child == 0) be_child(writer.get(), body);
  writer = Descriptor();

  std::string bytes;
  ChildRun::End end = ChildRun::End::crashed;
  for (pollfd waiting{reader.get(), POLLIN}; end == ChildRun::End::crashed;) {
    const int ready = ::poll(&waiting, 1, static_cast<int>(patience.count()));
    if (ready < 0 && errno == EINTR) continue;
    char block[4096];
    const ssize_t size = ready > 0 ? ::read(reader.get(), block, sizeof block) : 0;
    if (ready == 0) end = ChildRun::End::hung;
    if (size <= 0) break;
    bytes.append(block, size);
    if (bytes.back() == end_of_work) end = ChildRun::End::finished;
  }
  if (end == ChildRun::End::hung) ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, WNOHANG);
  return {split_records(bytes), end};
}

}  // namespace cuvet
