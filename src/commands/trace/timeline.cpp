#include "commands/trace/timeline.h"

#include <filesystem>
#include <map>
#include <optional>

#include "base/lists.h"
#include "base/output.h"
#include "base/path.h"
#include "base/prose.h"
#include "rules/kernel/kernel_case.h"
#include "text/json.h"

namespace cuvet {
namespace {

class TimelineWriter {
 public:
  TimelineWriter(const std::string& path, uint64_t start) : path_(path), start_(start) {
    // A timeline can be large, so it is written in pieces. But that would replace a link, a pipe
    // or a device rather than write through it.
    std::error_code ignored;
    const auto status = std::filesystem::symlink_status(path, ignored);
    if (!std::filesystem::exists(status) || std::filesystem::is_regular_file(status))
      out_.emplace(path);
  }

  void add(const JournalFile& journal) {
    pid_ = journal.process().pid;
    tracks_.clear();
    lane_ends_.clear();
    add_name("process_name", 0, std::string(file_name(journal.text(journal.process().program))));

    std::vector<journal::Span> spans = journal.all<journal::Span>();
    sort_by(spans, &journal::Span::start);
    std::map<journal::Ref, std::string> names;
    for (const journal::Span& span : spans) {
      const auto work = journal.get<journal::Work>(span.work);
      std::string& name = names[span.work];
      if (name.empty()) name = json_line(shortened(kernel_label(journal.text(work.name)), 200));
      add_slice(name, fmt::format("GPU {} stream {}", work.device, span.stream), span.start,
                span.end);
    }
    for (const auto& jit : journal.all<journal::Jit>())
      add_slice(jit.step == journal::Jit::compile ? R"("compile PTX")" : R"("JIT cache")", "JIT",
                jit.start, jit.end);
    for (const auto& failure : journal.all<journal::Failure>())
      add_event(fmt::format(
          R"({{"ph":"i","s":"t","name":{},"pid":{},"tid":{},"ts":{:.3f}}})",
          json_line(fmt::format("{} returned {}", journal.text(failure.site.call), failure.code)),
          pid_, track("first errors"), microseconds(failure.time)));
  }

  void finish() {
    text_ += "\n]}\n";
    if (!out_) return write_file(path_, text_);
    out_->write(text_);
    out_->commit();
  }

 private:
  double microseconds(uint64_t time) const { return time > start_ ? (time - start_) / 1e3 : 0; }

  size_t track(const std::string& name) {
    const auto [entry, is_new] = tracks_.emplace(name, tracks_.size() + 1);
    if (is_new) add_name("thread_name", entry->second, name);
    return entry->second;
  }

  void add_name(std::string_view of, size_t track, const std::string& name) {
    add_event(fmt::format(R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})", of,
                          pid_, track, json_line(name)));
  }

  // Perfetto drops a slice that overlaps another on its track, as kernels of one stream can.
  size_t free_lane(const std::string& name, uint64_t start, uint64_t end) {
    constexpr size_t most_lanes = 64;
    std::vector<uint64_t>& ends = lane_ends_[name];
    size_t lane = 0;
    while (lane < ends.size() && ends[lane] > start && lane + 1 < most_lanes) ++lane;
    ends.resize(std::max(ends.size(), lane + 1));
    ends[lane] = end;
    return track(lane == 0 ? name : fmt::format("{}, lane {}", name, lane + 1));
  }

  void add_slice(std::string_view name, const std::string& where, uint64_t start, uint64_t end) {
    add_event(fmt::format(R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
                          name, pid_, free_lane(where, start, end), microseconds(start),
                          end > start ? (end - start) / 1e3 : 0));
  }

  void add_event(const std::string& event) {
    text_.append(std::exchange(separator_, ",\n")).append(event);
    if (out_ && text_.size() > mib) out_->write(std::exchange(text_, {}));
  }

  std::string path_;
  std::optional<AtomicFile> out_;
  uint64_t start_;
  std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator_ = "\n";
  int pid_ = 0;
  std::map<std::string, size_t> tracks_;
  std::map<std::string, std::vector<uint64_t>> lane_ends_;
};

}  // namespace

void write_timeline(const std::vector<const JournalFile*>& journals, uint64_t start,
                    const std::string& path) {
  TimelineWriter writer(path, start);
  for (const JournalFile* journal : journals) writer.add(*journal);
  writer.finish();
}

}  // namespace cuvet
