// CapFrameX saves one process as JSON: {"Info": {"ProcessName": ...}, "Runs": [{"CaptureData":
// {"MsBetweenPresents": [...], "Dropped": [...], ...}}]}. It is read as a stream of events.

#include <istream>

#include "base/prose.h"
#include "commands/summarize/frames.h"
#include "text/cells.h"
#include "text/json.h"

namespace cuvet::summary {
namespace {

class TextBuffer : public std::streambuf {
 public:
  explicit TextBuffer(TextStream& text) : text_(text) {}

 private:
  int_type underflow() override {
    piece_ = text_.take();
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_[0]);
  }

  TextStream& text_;
  std::string piece_;
};

class CapFrameXReader : public Json::json_sax_t {
 public:
  CapFrameXReader(Frames& frames, Flaws& flaws) : frames_(frames), flaws_(flaws) {}

  bool start_object(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(size_t /*size*/) override {
    const bool of_frames = keys_.size() >= 2 && keys_[keys_.size() - 2] == "capturedata";
    column_ = of_frames ? keys_.back() : "";
    if (column_ == "msbetweenpresents") chain_ = {};
    return enter();
  }
  bool end_array() override {
    column_.clear();
    return leave();
  }
  bool key(std::string& name) override {
    keys_.back() = plain_name(name);
    return true;
  }

  bool null() override { return not_a_number("null"); }
  bool boolean(bool value) override { return number(value ? 1 : 0); }
  bool number_integer(int64_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return number(value); }
  bool binary(Json::binary_t& /*value*/) override { return true; }
  bool string(std::string& text) override {
    if (keys_.size() == 2 && keys_[0] == "info" && keys_[1] == "processname")
      frames_.process = text;
    const auto value = column_.empty() ? std::nullopt : read_number(text, '.');
    return value ? number(*value) : not_a_number(text);
  }

  bool parse_error(size_t at, const std::string& /*token*/,
                   const Json::exception& /*why*/) override {
    flaws_.stopped = fmt::format("its JSON is damaged or cut short at byte {}", with_commas(at));
    return false;
  }

 private:
  bool enter() {
    constexpr size_t deepest = 64;
    if (keys_.size() == deepest) throw Error("its JSON is nested too deeply");
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  bool number(double value) {
    if (column_ == "msbetweenpresents") {
      if (value < 0 || value > 1e30) return not_a_number(fmt::to_string(value));
      if (value >= shortest_frame) frames_.add(chain_, {value});
    } else if (column_ == "dropped") {
      frames_.dropped = frames_.dropped.value_or(0) + (value != 0 ? 1 : 0);
    } else if (column_ == "gpuactive" && value > 0 && value < 1e30) {
      frames_.gpu_milliseconds = frames_.gpu_milliseconds.value_or(0) + value;
    }
    return true;
  }

  bool not_a_number(std::string_view text) {
    if (column_ == "msbetweenpresents")
      flaws_.add(0, fmt::format("'{}' is not a frame time", shortened(text, 40)));
    return true;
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
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  CapFrameXReader reader(processes[0], flaws);
  Json::sax_parse(stream, &reader);
  return settled(std::move(processes));
}

}  // namespace cuvet::summary
