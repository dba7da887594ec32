#include <filesystem>

#include "base/error.h"
#include "base/subprocess.h"
#include "commands/watch/http_server.h"
#include "commands/watch/metrics.h"
#include "commands/watch/scripted_gpus.h"

namespace cuvet::test {
namespace {

class Exporter : public ScriptedGpus {
 protected:
  // The lines run while it serves on $port. `get PATH [PORT]` prints a whole response.
  Ran serve(const std::string& lines, const std::string& limits = "") const {
    write("bin/get", R"(#!/bin/bash
      exec 3<>/dev/tcp/127.0.0.1/${2:-$port} && printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&3 && timeout 8 cat <&3)");
    return run(fmt::format(R"(chmod +x bin/get; set -e; PATH={}/prometheus/usr/bin:$PATH
      ({} exec cuvet watch --listen 0 --interval 0.05) 2>said & exporter=$!
      trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
      await grep metrics said; export port=$(sed -E 's/.*127.0.0.1:([0-9]+).*/\1/' said)
      {})",
                           CUVET_BUILD, limits, lines));
  }

  static bool has_prometheus() {
    return std::filesystem::exists(CUVET_BUILD "/prometheus/usr/bin/promtool") ||
           find_program("promtool");
  }
};

TEST_F(Exporter, ServesReadingsAndFollowsALostGpu) {
  const Ran ran =
      serve(R"(get /metrics | sed '1,/^\r/d; s/,hostname=\("[^"]*"\),Hostname=\1//' >healthy
    set_gpu xids=79 '0.*=!15'; await sh -c 'get /metrics | grep "cuvet_gpu_up.* 0$"'
    get /metrics | grep 'gpu="0"' | grep -v throttled | sed 's/{.*Hostname="[^"]*"//'
    kill $exporter; wait $exporter)");
  EXPECT_EQ(ran.exit_code, 0) << ran.err;
  EXPECT_EQ(ran.out,
            "cuvet_gpu_up} 0\nDCGM_FI_DEV_XID_ERRORS} 79\ncuvet_xids_total,xid=\"79\"} 1\n");
  EXPECT_THAT(
      read("healthy"),
      HasSubstr(
          R"(DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-99999999-1111-2222-3333-444444444444",)"
          R"(pci_bus_id="00000000:5E:00.0",device="nvidia5",model="NVIDIA GeForce GTX 1080"} 0)"));
  expect_golden(must(R"(grep -v '^#\|throttled\|_info' healthy | sed 's/,UUID.*}/}/')"),
                "watch/metrics.txt");
}

TEST_F(Exporter, BadClientsAndAHungDriverDoNotStallIt) {
  const Ran ran = serve(R"(trap '' PIPE
    for _ in $(seq 50); do exec {slow}<>/dev/tcp/127.0.0.1/$port; printf 'GET /met' >&$slow; done
    ask() { exec 4<>/dev/tcp/127.0.0.1/$port; printf "$1" >&4; head -1 <&4 | cut -d' ' -f2; }
    ask 'POST /metrics HTTP/1.1\r\n\r\n'
    ask 'nonsense\r\n\r\n'
    ask 'GET /other HTTP/1.1\r\n\r\n'
    ask 'GET /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n'
    exec 4<>/dev/tcp/127.0.0.1/$port
    { printf 'GET /metrics HTTP/1.1\r\nX: '; head -c 200M /dev/zero | tr '\0' x; } >&4 2>/dev/null || echo cut off
    set_gpu 0.temperature=hang; sleep 0.2
    get '/metrics?x=1' | grep -c ^cuvet_gpu_up)");
  EXPECT_EQ(ran.out, "501\n400\n404\n413\ncut off\n2\n") << ran.err;
}

TEST_F(Exporter, OutlivesALackOfDescriptors) {
  const Ran ran =
      serve(R"((for _ in $(seq 40); do exec {idle}<>/dev/tcp/127.0.0.1/$port; done; sleep 0.2)
    get /metrics | grep -c ^cuvet_gpu_up)",
            "ulimit -n 24;");
  EXPECT_EQ(ran.out, "2\n") << ran.err;
}

TEST_F(Exporter, SaysThatItsPortIsTaken) {
  const Ran ran = serve("cuvet watch --listen $port");
  EXPECT_EQ(ran.exit_code, 2);
  EXPECT_THAT(ran.err, HasSubstr("Address already in use"));
}

TEST_F(Exporter, PrometheusAcceptsItsMetricsAndAlerts) {
  if (!has_prometheus()) GTEST_SKIP() << "there is no Prometheus; ./dev test fetches Debian's";
  write("script", "xids=62\n0.name=H100 \"x\\\xff\"");
  const Ran ran = serve(R"(source=)" CUVET_SOURCE R"(
    printf 'global: {scrape_interval: 1s, evaluation_interval: 200ms}\nrule_files: [%s]\nscrape_configs: [{job_name: gpus, static_configs: [{targets: ["127.0.0.1:%s"]}]}]\n' \
      "$source/examples/watch-alerts.yml" $port >prometheus.yml
    prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address 127.0.0.1:0 2>prometheus.log &
    get /metrics | sed '1,/^\r/d' >metrics
    promtool check metrics <metrics
    promtool check rules "$source/examples/watch-alerts.yml" >&2
    promtool test rules "$source/tests/commands/watch/alerts_test.yml" >&2
    for name in $(grep -oE '\b(DCGM|cuvet)_\w+' "$source/examples/watch-alerts.yml"); do grep -q "^$name{" metrics; done
    await grep 'Listening on' prometheus.log
    own=$(sed -nE 's/.*Listening on.*127.0.0.1:([0-9]+).*/\1/p' prometheus.log)
    await sh -c "get '/api/v1/query?query=ALERTS' $own | grep GpuXid"
    get '/api/v1/query?query=DCGM_FI_DEV_POWER_USAGE>100' $own | tail -1)");
  ASSERT_EQ(ran.exit_code, 0) << ran.err << ran.out;
  const auto found = nlohmann::json::parse(ran.out)["data"]["result"];
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0]["value"][1], "400.25");
  EXPECT_EQ(found[0]["metric"]["model"], R"(H100 "x\\xff")");
}

TEST(Metrics, OldReadingsAreWithdrawn) {
  watch::Metrics metrics(1);
  watch::Sample sample{.gpu = {"0"}, .time = 0};
  sample.value(watch::Reading::celsius) = 40;
  metrics.add({sample});
  const auto now = std::chrono::steady_clock::now();
  EXPECT_THAT(metrics.text("580", now), AllOf(HasSubstr("} 40\n"), Not(HasSubstr("} 0\n"))));
  EXPECT_THAT(metrics.text("580", now + std::chrono::seconds(20)),
              AllOf(HasSubstr("} 0\n"), Not(HasSubstr("TEMP"))));
}

TEST(Endpoint, IsLoopbackUnlessAnAddressIsGiven) {
  for (const auto& [given, meant] : {std::pair{"", "127.0.0.1:9400"},
                                     {"81", "127.0.0.1:81"},
                                     {":81", "127.0.0.1:81"},
                                     {"LocalHost:81", "127.0.0.1:81"},
                                     {"0.0.0.0", "0.0.0.0:9400"},
                                     {"::1", "[::1]:9400"},
                                     {"[::]:81", "[::]:81"}})
    EXPECT_EQ(watch::Endpoint::parse(given).text(), meant);
  for (const char* bad : {"65536", "name:81", "127.0.0.1:", "127.0.0.1:x", "[::1"})
    EXPECT_THROW(watch::Endpoint::parse(bad), Error) << bad;
}

}  // namespace
}  // namespace cuvet::test
