#pragma once

#include "support/sandbox.h"

namespace cuvet::test {

class Summarize : public Sandbox {
 protected:
  // Copies recordings of an H100 from tests/fixtures/summarize/.
  Summarize() { must("cp " CUVET_SOURCE "/tests/fixtures/summarize/* ."); }

  Reported summary_of(std::string_view content, const std::string& flags = "") const {
    write("capture", content);
    return report("summarize capture " + flags);
  }

  // The first capture in it, which must give no finding.
  nlohmann::json figures_of(std::string_view content, const std::string& flags = "") const {
    const Reported summary = summary_of(content, flags);
    EXPECT_THAT(summary.findings(), IsEmpty()) << content.substr(0, 300);
    return summary.json.at("captures").at(0);
  }

  std::string refusal_of(std::string_view content) const {
    write("capture", content);
    const Ran ran = cuvet("summarize capture");
    EXPECT_EQ(ran.exit_code, 2);
    EXPECT_THAT(ran.err, HasSubstr("capture: "));
    return ran.err;
  }
};

}  // namespace cuvet::test
