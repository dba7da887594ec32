// CapFrameX saves one process as JSON: {"Info": {"ProcessName": ...}, "Runs": [{"CaptureData":
// {"MsBetweenPresents": [...], "Dropped": [...], ...}}]}. It is read as a stream of events.

#include "base/prose.h"
#include "commands/summarize/frames.h"
#include "text/cells.h"
#include "text/json_events.h"

namespace cuvet::summary {
namespace {

class CapFrameXReader : public JsonEvents {
 public:
  CapFrameXReader(Frames& frames, Flaws& flaws) : frames_(frames), flaws_(flaws) {}

  void enter(Json empty) override {
    if (empty.is_array()) {
      const bool of_frames = keys_.size() >= 2 && keys_[keys_.size() - 2] == "capturedata";
      column_ = of_frames ? keys_.back() : "";
      if (column_ == "msbetweenpresents") chain_ = {};
    }
    keys_.emplace_back();
  }

  void leave() override {
    column_.clear();
    keys_.pop_back();
  }

  void key(std::string name) override { keys_.back() = plain_name(name); }

  void scalar(Json value) override {
    if (value.is_string() && keys_.size() == 2 && keys_[0] == "info" && keys_[1] == "processname")
      frames_.process = value.text();
    if (column_.empty()) return;
    if (const auto truth = value.truth()) return number(*truth ? 1 : 0);
    if (const auto found = value.is_string() ? read_number(value.text(), '.') : value.number())
      return number(*found);
    not_a_number(value.is_null() ? "null" : value.text());
  }

 private:
  void number(double value) {
    if (column_ == "msbetweenpresents") {
      if (value < 0 || value > 1e30) return not_a_number(fmt::to_string(value));
      if (value >= shortest_frame) frames_.add(chain_, {value});
    } else if (column_ == "dropped") {
      frames_.dropped = frames_.dropped.value_or(0) + (value != 0 ? 1 : 0);
    } else if (column_ == "gpuactive" && value > 0 && value < 1e30) {
      frames_.gpu_milliseconds = frames_.gpu_milliseconds.value_or(0) + value;
    }
  }

  void not_a_number(std::string_view text) {
    if (column_ == "msbetweenpresents")
      flaws_.add(0, fmt::format("'{}' is not a frame time", shortened(text, 40)));
  }

  Frames& frames_;
  Flaws& flaws_;
  std::vector<std::string> keys_;  // The latest at each depth.
  std::string column_;
  Chain chain_;
};

}  // namespace

std::vector<Frames> read_capframex(TextStream& text, Flaws& flaws) {
  std::vector<Frames> processes{{.column = "MsBetweenPresents"}};
  CapFrameXReader reader(processes[0], flaws);
  if (const auto at = read_json_events([&] { return text.take(); }, reader))
    flaws.stopped = fmt::format("its JSON is damaged or cut short at byte {}", with_commas(*at));
  return settled(std::move(processes));
}

}  // namespace cuvet::summary
