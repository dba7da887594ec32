#include <csignal>

#include "base/text.h"
#include "commands/watch/scripted_gpus.h"

namespace cuvet::test {
namespace {

using Watch = ScriptedGpus;
using testing::StartsWith;

TEST_F(Watch, ShowsEachReadingThatAGpuHas) {
  const std::string view = run("cuvet watch --count 1").out;
  EXPECT_THAT(view, HasSubstr(", driver 580.65.06\n"));
  expect_golden(view.substr(view.find('\n')), "watch/view.txt");
}

TEST_F(Watch, SaysInOneLineThatThereIsNoGpu) {
  for (const auto& [script, reason] : {std::pair{"init=!9", "Driver Not Loaded"},
                                       {"init=!18", "version mismatch"},
                                       {"count=0", "offers none"},
                                       {"0.handle=!4\n1.handle=!4", "offers none"}}) {
    write("script", script);
    for (const std::string way : {"--csv log", "--listen 0", "-- touch ran"}) {
      const Ran ran =
          run("cuvet watch " + way + "; status=$?; ls ran log 2>/dev/null; exit $status");
      EXPECT_EQ(ran.exit_code, 2);
      EXPECT_EQ(ran.out, "");
      EXPECT_THAT(split(ran.err, "\n"),
                  ElementsAre(AllOf(HasSubstr(reason), HasSubstr("`cuvet doctor`"))));
    }
  }
}

TEST_F(Watch, LogsLeaveOutWhatIsUnsupported) {
  const Ran ran = run("cuvet watch --count 2 --interval 0.01 --jsonl - --csv log.csv");
  const auto lines = split(ran.out, "\n");
  ASSERT_EQ(lines.size(), 4);
  const auto h100 = nlohmann::json::parse(lines[0]);
  const auto geforce = nlohmann::json::parse(lines[1]);
  EXPECT_EQ(h100["cuvet_watch"], 1);
  EXPECT_EQ(h100["power_watts"], 400.25);
  EXPECT_EQ(h100["instant_power_watts"], 412.5);
  EXPECT_EQ(h100["uncorrected_ecc_errors"], 0);
  EXPECT_EQ(h100["processes"][0]["memory_mib"], 20000);
  EXPECT_FALSE(h100.contains("fan_percent"));
  EXPECT_EQ(geforce["fan_percent"], 27);
  for (const char* key : {"energy_joules", "uncorrected_ecc_errors", "xids"})
    EXPECT_FALSE(geforce.contains(key)) << key;
  EXPECT_THAT(ran.err, HasSubstr("peak memory"));
  expect_golden(must("cut -d, -f1,3- log.csv | head -3"), "watch/log.csv");
}

TEST_F(Watch, NamesStayText) {
  write("script", "0.name==cmd|\"x\",\x1b[2J\\");
  const Ran ran = run("cuvet watch --count 1 --device 0 --csv log.csv");
  EXPECT_THAT(ran.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(read("log.csv"), HasSubstr(R"(,"'=cmd|""x"",\x1b[2J\",)"));
}

TEST_F(Watch, ListsMoreProcessesThanItFirstAsksFor) {
  std::string processes = "0.compute=";
  for (int pid = 4'000'000; pid < 4'000'100; ++pid) processes += fmt::format("{} 1048576 ", pid);
  write("script", processes + "\n0.graphics=4000000 1048576 4000200 18446744073709551615");
  const auto sample = nlohmann::json::parse(run("cuvet watch --count 1 --device 0 --jsonl -").out);
  ASSERT_EQ(sample["processes"].size(), 101);
  EXPECT_FALSE(sample["processes"][100].contains("memory_mib"));
}

TEST_F(Watch, ChoosesDevices) {
  const auto indexes = [&](const std::string& line) {
    Strings found;
    const Reported report = reported(line);
    for (const auto& gpu : report.json["gpus"]) found.push_back(gpu["gpu"]);
    return found;
  };
  EXPECT_THAT(indexes("watch --count 1 --device gpu-9999,0"), ElementsAre("1", "0"));
  EXPECT_THAT(indexes("CUDA_VISIBLE_DEVICES=1 watch --count 1"), ElementsAre("0", "1"));
  EXPECT_THAT(indexes("CUDA_VISIBLE_DEVICES=GPU-9999 watch -- true"), ElementsAre("1"));
  // CUDA would put the faster of two unlike GPUs first, wherever it sits.
  EXPECT_THAT(indexes("CUDA_VISIBLE_DEVICES=1 watch -- true"), ElementsAre("0", "1"));
  EXPECT_THAT(indexes("CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1 watch -- true"),
              ElementsAre("1"));
  EXPECT_THAT(run("cuvet watch --device 2").err, HasSubstr("0 (NVIDIA H100 80GB HBM3) and 1 ("));
}

TEST_F(Watch, RefusesBadFlags) {
  for (const std::string flags : {"--interval nan", "--interval 0", "--count 0", "--items 5",
                                  "--items 0 -- true", "--listen 0 -- true", "--listen 70000",
                                  "--csv - -- true", "--csv a --jsonl a", "--csv no/such/folder"})
    EXPECT_EQ(run("timeout 60 cuvet watch " + flags).exit_code, 2) << flags;
}

TEST_F(Watch, GoesOnWhenAGpuIsLostAndSumsUpOnASignal) {
  const Reported report = reported(R"(
    cuvet watch --format json -o report.json --interval 0.01 --jsonl log &
    await grep H100 log && set_gpu xids=79 '0.*=!15' && await grep lost log
    kill $!; wait $!)");
  EXPECT_EQ(report.exit_code, 1);
  EXPECT_THAT(report.findings(), ElementsAre("error[gpu-off-bus]"));
  EXPECT_THAT(report.message("gpu-off-bus"), AllOf(HasSubstr("Xid 79"), HasSubstr("GPU is lost")));
  EXPECT_EQ(report.json["gpus"][0]["readings"]["celsius"]["min"], 61);
  EXPECT_EQ(report.json["gpus"][0]["samples"], report.json["gpus"][1]["samples"]);
  EXPECT_FALSE(nlohmann::json::parse(must("grep lost log | tail -1")).contains("celsius"));
}

TEST_F(Watch, NamesFaultsAndNothingElse) {
  const std::pair<std::string, Strings> cases[] = {
      {"0.reasons=4", {}},
      {"1.reasons=32", {}},  // A cool and idle laptop's.
      {"0.temperature=!999", {}},
      {"0.handle=!4", {}},
      {"0.generation=1", {}},  // It has had no time to wake.
      {"0.reasons=32", {"warning[thermal-throttle]"}},
      {"0.reasons=136", {"warning[power-brake]"}},
      {"0.reasons=8", {"warning[hardware-slowdown]"}},
      {"0.uncorrected=2", {"warning[ecc-uncorrectable]"}},
      {"0.uncorrected=2\nxids=48", {"error[ecc-uncorrectable]"}},
      {"0.remapped=0 8 0 1", {"error[row-remap-failed]"}},
      {"xids=31 45", {"warning[app-gpu-fault]", "note[other-xid]"}},
      {"xids=45 62 63", {"warning[other-xid]"}},
      {"0.handle=!999", {"error[gpu-not-answering]"}},
      {"1.*=!999", {"error[gpu-not-answering]"}}};
  for (const auto& [script, findings] : cases) {
    write("script", script);
    EXPECT_EQ(reported("watch --count 2 --interval 0.01").findings(), findings) << script;
  }
}

TEST_F(Watch, KnowsTheXidsOfADataFileAndSoDoesSummarize) {
  write("script", "xids=299");
  write("more.toml",
        "xid = [{ codes = [299], cause = 'gsp-failure', meaning = 'new', action = 'reset' }]");
  const Reported live = reported("watch --count 2 --interval 0.01 --data more.toml --csv log");
  EXPECT_THAT(live.message("gsp-failure"), HasSubstr("GPU 0 raised Xid 299: new."));
  EXPECT_EQ(report("summarize log --data more.toml").message("gsp-failure"),
            live.message("gsp-failure"));
  EXPECT_THAT(report("summarize log").faults(), ElementsAre("warning[other-xid]"));
}

TEST_F(Watch, EndsQuietlyWhenItsReaderLeaves) {
  for (const std::string flags : {"", "--csv -"})
    EXPECT_THAT(
        run("timeout 60 cuvet watch --interval 0.01 " + flags + " | head -1; echo ${PIPESTATUS[0]}")
            .out,
        testing::AnyOf(testing::EndsWith("\n0\n"), testing::EndsWith("\n141\n")));
}

TEST_F(Watch, RedrawsATerminalInPlace) {
  const std::string screen = run("TERM=xterm python3 -c 'import pty; pty.spawn(\"cuvet watch "
                                 "--count 3 --interval 0.01\".split())'")
                                 .out;
  EXPECT_EQ(split(replace_all(screen, "\x1b[H", "\1"), "\1").size(), 3);
  EXPECT_THAT(screen, AllOf(HasSubstr("▇▇▇"), HasSubstr("\x1b[?7h"), HasSubstr("peak memory")));
}

TEST_F(Watch, MeasuresACommand) {
  write("script", "0.compute=\n");
  const Reported report =
      reported(R"(watch --device 0 --items 600 --interval 0.01 --csv log -- sh -c '
    set_gpu 0.used=32212254720 0.reasons=4 && await grep ,30720, log &&
    set_gpu 0.used=0 0.reasons=0 0.energy=6200000; exit 3')");
  EXPECT_EQ(report.exit_code, 3);
  EXPECT_THAT(report.findings(), IsEmpty());
  EXPECT_EQ(report.json["joules"], 1200);
  EXPECT_EQ(report.json["items_per_joule"], 0.5);
  EXPECT_DOUBLE_EQ(report.json["items_per_second"], 600 / report.json["seconds"].get<double>());
  EXPECT_EQ(report.json["gpus"][0]["joules_from"], "counter");
  EXPECT_EQ(report.json["gpus"][0]["peak_memory_mib"], 30720);
  EXPECT_GT(report.json["gpus"][0]["throttled_seconds"], 0);
}

TEST_F(Watch, LeavesACommandItsStreamsAndArguments) {
  const Ran ran =
      run("echo in | cuvet watch -- sh -c 'cat; echo \"$@\"; set_gpu 0.energy=5002000' sh --count "
          "'a b'");
  EXPECT_EQ(ran.out, "in\n--count a b\n");
  EXPECT_THAT(ran.err, AllOf(HasSubstr(" 2.00 J "), HasSubstr("note[gpu-shared]")));
  EXPECT_THAT(run("cuvet watch -- no-such-program").err,
              StartsWith("cuvet: cannot run no-such-program"));
}

TEST_F(Watch, PassesOnSignals) {
  EXPECT_EQ(run("cuvet watch -- sh -c 'kill -USR1 $$'").exit_code, 128 + SIGUSR1);
  const Ran ran =
      run(R"(cuvet watch -- sh -c 'trap "exit 7" TERM; touch up; while :; do sleep 0.05; done' &
    await ls up; kill $!; wait $!)");
  EXPECT_EQ(ran.exit_code, 7);
  EXPECT_THAT(ran.err, HasSubstr("with exit status 7"));
}

TEST_F(Watch, AFullDiskDoesNotStopTheCommand) {
  const Reported report = reported("watch --csv /dev/full -- touch ran");
  EXPECT_EQ(report.exit_code, 0);
  EXPECT_THAT(report.message("log-cut-short"), HasSubstr("No space left"));
  EXPECT_EQ(run("cuvet watch --csv /dev/full").exit_code, 2);
}

TEST_F(Watch, ALogThatCannotGrowEndsInAWholeLine) {
  EXPECT_EQ(run("ulimit -f 2; cuvet watch --interval 0.01 --format json --csv log").exit_code, 2);
  EXPECT_THAT(read("log"), testing::EndsWith(",1,0,,\n"));
}

}  // namespace
}  // namespace cuvet::test
