#pragma once

#include "support/sandbox.h"

namespace cuvet::test {

// Runs lines of bash over tests/fixtures/watch/scripted_nvml.cpp. In them, `set_gpu KEY=VALUE...`
// changes the readings, and `await COMMAND...` repeats a command until it succeeds.
class ScriptedGpus : public Sandbox {
 protected:
  ScriptedGpus() {
    write("script", "");
    write("bin/set_gpu",
          "#!/bin/sh\nprintf '%s\\n' \"$@\" | cat script - >next && mv next script\n");
    write("bin/await",
          "#!/bin/sh\nfor _ in $(seq 1200); do \"$@\" >/dev/null 2>&1 && exit; sleep 0.05; done\n"
          "echo \"gave up on $*\" >&2; exit 1\n");
    must("chmod +x bin/*");
  }

  Ran run(const std::string& lines) const {
    return shell(
        fmt::format("export PATH=$PWD/bin:$PATH NVML_SCRIPT=$PWD/script LD_LIBRARY_PATH={} TZ=UTC\n"
                    "unset CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER\n{}",
                    fixture("watch"), lines));
  }

  // The lines must leave a report in report.json.
  Reported reported(const std::string& lines) const {
    const Ran ran = run("watch() { cuvet watch --format json -o report.json \"$@\"; }\n" + lines);
    EXPECT_EQ(ran.err, "");
    return {ran.exit_code, nlohmann::json::parse(read("report.json"))};
  }
};

}  // namespace cuvet::test
