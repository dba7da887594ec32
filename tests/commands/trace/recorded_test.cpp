// The analysis, on traces that benchmarks/trace_faults.py recorded on a real GPU.
#include "base/prose.h"
#include "base/text.h"
#include "commands/trace/trace.h"
#include "report/printers.h"
#include "support/property.h"
#include "support/reported_rules.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

const std::string recordings = CUVET_SOURCE "/tests/fixtures/trace/";

Trace recorded(const std::string& name) { return read_trace(recordings + "v1/" + name + ".json"); }

Strings labels_of(const Trace& trace) {
  Strings labels;
  for (const Finding& finding : trace_report(trace, catalog(), false).findings) {
    count_rule(*finding.rule);
    labels.push_back(fmt::format("{}[{}]", to_string(finding.severity), finding.rule->id));
  }
  return labels;
}

class TraceRecorded : public Sandbox {};

TEST_F(TraceRecorded, NamesEachPlantedFaultAndNothingElse) {
  const std::string table = read_file(recordings + "faults.tsv");
  const auto rows = split(table, "\n");
  ASSERT_GE(rows.size(), 30);
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const auto cells = split(row, "\t");
    SCOPED_TRACE(cells[0]);
    const Trace trace = recorded(std::string(cells[0]));
    EXPECT_EQ(joined(labels_of(trace), " "), cells[2] == "-" ? "" : cells[2]);
    if (cells[3] == "-") continue;
    EXPECT_THAT(trace_report(trace, catalog(), false).findings.at(0).full_message(),
                HasSubstr(std::string(cells[3])));
  }
}

TEST_F(TraceRecorded, ReportsAsAUserSeesThem) {
  for (const std::string name : {"healthy", "no-image", "registers", "stream"}) {
    const Ran ran = cuvet(fmt::format("trace --from {}v1/{}.json", recordings, name));
    EXPECT_EQ(ran.exit_code, name == "healthy" ? 0 : 1);
    expect_golden(ran.out, "trace/" + name + ".txt");
  }
}

TEST_F(TraceRecorded, ALibrarysTrialsAreNoFindingsUnlessNothingOfItWorks) {
  Trace trace = recorded("no-image");
  TracedProcess& process = trace.processes[0];
  process.failures.resize(1);
  process.failures[0].site = {"cudaFuncGetAttributes", {{"/lib/libnccl.so.2"}}};
  EXPECT_THAT(labels_of(trace), IsEmpty());
  trace.ending.code = 1;
  EXPECT_THAT(labels_of(trace), ElementsAre("error[no-kernel-image]"));
  process.modules.push_back(
      {.path = process.modules.at(*process.failures[0].module).path, .used = true});
  EXPECT_THAT(labels_of(trace), IsEmpty());
}

TEST_F(TraceRecorded, AFrameworksCacheIsNoLeakAndItsRetryNoFault) {
  Trace leak = recorded("leak");
  for (TracedRemainder& left : leak.processes[0].remainders)
    left.site.callers[0].file = "/lib/libc10_cuda.so";
  EXPECT_THAT(labels_of(leak), IsEmpty());

  Trace memory = recorded("memory");
  memory.processes[0].failures[0].site.callers[0].file = "/lib/libc10_cuda.so";
  EXPECT_THAT(labels_of(memory), ElementsAre("note[out-of-memory]"));
  memory.ending.code = 1;
  EXPECT_THAT(labels_of(memory), ElementsAre("error[out-of-memory]"));
}

TEST_F(TraceRecorded, RanksShareOneFindingAndAFloodIsCut) {
  Trace trace = recorded("bounds");
  trace.processes.resize(8, trace.processes[0]);
  EXPECT_EQ(labels_of(trace).size(), 1);
  auto& failures = trace.processes[0].failures;
  for (int i = 0; i < 30; ++i) {
    failures.push_back(failures[0]);
    failures.back().symbol = fmt::format("kernel{}", i);
  }
  EXPECT_EQ(trace_report(trace, catalog(), false).findings.back().message,
            "21 more failures followed. --all lists them.");
  EXPECT_EQ(trace_report(trace, catalog(), true).findings.size(), 31);
}

TEST_F(TraceRecorded, ALibrarysRetryDoesNotSoftenTheProgramsOwnFailure) {
  Trace trace = recorded("memory");
  trace.processes.push_back(trace.processes[0]);
  trace.processes[0].failures[0].site.callers[0].file = "/lib/libc10_cuda.so";
  EXPECT_THAT(labels_of(trace), ElementsAre("warning[out-of-memory]"));
}

TEST_F(TraceRecorded, ALaunchDoesNotHideAnUnrelatedFailureBeforeIt) {
  const Trace trace{
      .processes = {
          {.failures = {{.site = {"cudaMemcpy"}, .code = 1},
                        {.site = {"cudaLaunchKernel"}, .code = 1, .launch = TracedShape{}}}}}};
  EXPECT_THAT(labels_of(trace), ElementsAre("error[call-failed]", "error[call-failed]"));
}

TEST_F(TraceRecorded, SampledTimesAreScaledToTheCountsAndMarked) {
  Trace trace{.processes = {{.kernels = {{"direct", {}, 1000}},
                             .work = {{"direct", 0, TracedShape{}, 100, 0, 200'000},
                                      {"graphed", 0, TracedShape{}, 20, 20, 20'000}},
                             .sampled = true,
                             .graph_launches = 50,
                             .timed_graph_launches = 10}}};
  const std::string text = print_text(trace_report(trace, catalog(), false), {});
  EXPECT_THAT(text, testing::ContainsRegex("direct +1,000 +~2.00 ms +95%"));
  EXPECT_THAT(text, testing::ContainsRegex("graphed +100 +100 +~100 us +5%"));
}

TEST_F(TraceRecorded, RefusesWhatItCannotRead) {
  const std::string text = read_file(recordings + "v1/no-image.json");
  const auto refusal = [&](const std::string& content) {
    write("t.json", content);
    const Ran ran = cuvet("trace --from t.json");
    EXPECT_EQ(ran.exit_code, 2);
    return ran.err;
  };
  EXPECT_THAT(refusal(replace_all(text, R"("version":1)", R"("version":2)")),
              HasSubstr("t.json: it is of version 2, and this cuvet reads version 1"));
  EXPECT_THAT(refusal(text.substr(0, 500)), HasSubstr("not valid JSON"));
  EXPECT_THAT(refusal("[1]"), HasSubstr("not saved by `cuvet trace --save`"));
  EXPECT_THAT(refusal(std::string(100, '[')), HasSubstr("nested over the limit"));
  EXPECT_THAT(refusal(replace_all(text, R"("module":0)", R"("module":9)")), HasSubstr("'module'"));
  EXPECT_THAT(refusal(replace_all(text, R"("count":1)", R"("count":-1)")), HasSubstr("'count'"));
  EXPECT_THAT(refusal(replace_all(text, R"("pid":1347)", R"("pid":18446744073709551615)")),
              HasSubstr("'pid'"));
  EXPECT_THAT(refusal(replace_all(text, R"("version":1)", R"("version":1,"signal":2147483647)")),
              HasSubstr("'signal'"));
}

TEST_F(TraceRecorded, SurvivesSavingAndAnyChangeToItsNumbers) {
  const Strings names{"healthy", "no-image", "registers", "jit", "dlclose", "leak", "shared"};
  for (const std::string& name : names) {
    write("again.json", trace_text(recorded(name)));
    EXPECT_EQ(trace_text(read_trace(path("again.json"))), read("again.json"));
  }
  for_all(300, [&](Dice& dice) {
    std::string text = read_file(recordings + "v1/" + dice.pick(names) + ".json");
    for (int i = dice.between(1, 6); i > 0; --i) {
      const size_t colon = text.find("\":", dice.between(0, static_cast<int>(text.size()) - 1));
      if (colon == std::string::npos || !is_digit(text[colon + 2])) continue;
      text.replace(colon + 2, text.find_first_of(",}", colon) - colon - 2,
                   dice.pick(Strings{"0", "1", "700", "4294967295", "18446744073709551615"}));
    }
    write("t.json", dice.flip() ? text : dice.mutate(text));
    try {
      require(!print_json(trace_report(read_trace(path("t.json")), catalog(), true)).empty(),
              "a report");
    } catch (const Error& error) {
      require(contains(error.what(), "cannot read the trace"), error.what());
    }
  });
}

}  // namespace
}  // namespace cuvet::test
