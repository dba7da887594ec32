// Samples as CSV or JSON lines: a line for each GPU and round, with the same names in both.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"
#include "telemetry/sample.h"

namespace cuvet::watch {

// Every line starts with this field, whose value is the version.
constexpr std::string_view log_mark = "cuvet_watch";
constexpr int log_version = 1;

enum class LogFormat { csv, json_lines };

class Log {
 public:
  // With "-" the log takes standard output for itself, and all else goes to standard error.
  Log(LogFormat format, std::string path);

  // A round is written whole or not at all. The Error names the file. False if it is a pipe whose
  // reader has gone.
  bool add(const Samples& samples);

 private:
  LogFormat format_;
  std::string path_;
  Descriptor out_;
  bool empty_ = true;
};

}  // namespace cuvet::watch
