// weft-compare as a program.
#include "support/admin_calls.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/variants.hpp"

#include <weft/net/http/version.hpp>
#include <weft/net/listener.hpp>

#include <nlohmann/json.hpp>

#include <sched.h>
#include <map>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

using command_words = std::vector<std::string>;

std::string built_program(const char* program) {
  return fmt::format("{}/{}", WEFT_BUILD_DIR, program);
}

/// Returns a command that makes one short run of each mode, and puts its results in `folder`.
command_words briefly(const scratch_folder& folder, const command_words& options) {
  command_words command{"weft-compare",    "--repeats=1", "--run-ms=50", "--cores=2",
                        "--connections=8", "--out",       folder.path()};
  const bool running = std::ranges::count(options, "--connect") > std::ranges::count(options, "--");
  if (!stealing_available() && !running) command.emplace_back("--steal=off");
  command.insert(command.end(), options.begin(), options.end());
  return command;
}

nlohmann::json results_of(const scratch_folder& folder, const command_words& options,
                          ending* kept = nullptr) {
  const ending end = process(briefly(folder, options)).wait();
  INFO(end.err);
  REQUIRE(end.status == 0);
  if (kept != nullptr) *kept = end;
  return nlohmann::json::parse(folder.read("results.json"));
}

bool has_text(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("weft-compare measures every scenario and mode, and saves the results", "[tools]") {
  const scratch_folder folder;
  ending end;
  const auto results = results_of(folder, {"--sweep=none"}, &end);
  CHECK(end.says("s left] hot core, stealing off"));
  const std::string page = folder.read("report.html");
  for (const char* text : {"balanced", "hot core", "stuck core", "stuck shard", "heavy tail",
                           "moving hot spot", "hot shard", "hot key", "hot writes", "zipf inside",
                           "zipf outside", "hot connection", "p99.9", "CPU/request"}) {
    CHECK(has_text(end.out, text));
    CHECK(has_text(page, text));
  }
  for (const char* title :
       {"p99 against load", "Latency at", "Busy time", "CPU time per request", "Fibers moved"}) {
    CHECK(has_text(page, title));
  }
  CHECK(has_text(end.out, results.at("verdict").get<std::string>()));
  CHECK_FALSE(has_text(page, "SIMULATED"));

  CHECK(results.at("format_version") == 1);
  CHECK(results.at("settings").at("seed") == 1);
  const auto& arms = results.at("loads")[0].at("arms");
  REQUIRE(arms.size() == steal_modes().size());
  const auto& first = arms[0].at("runs")[0].at("classes")[0];
  CHECK(first.at("requests").get<int>() > 100);
  CHECK(first.at("p50_us").get<double>() >= 200);  // each request spins for that long
  CHECK(arms.back().at("runs")[0].at("classes")[0].at("requests") == first.at("requests"));
  CHECK(arms[0].at("runs")[0].at("steals") == 0);
  CHECK(results.at("probes")[0].at("stalled_sleep_us")[0].get<double>() >= 300'000);
}

TEST_CASE("a simulated search is marked as simulated, and repeats exactly", "[tools]") {
  const scratch_folder folder;
  const command_words options{"--simulate", "--scenario", "Exponential",
                              "--slo",      " 1 MS",      "--cost=none"};
  ending end;
  const auto results = results_of(folder, options, &end);
  CHECK(results == results_of(folder, options));
  CHECK(results.at("simulated") == true);
  CHECK(results.at("verdict").get<std::string>().starts_with("Simulated"));
  CHECK(has_text(end.out, "simulated exponential"));
  CHECK(has_text(folder.read("report.html"), "SIMULATED"));
  const double highest =
      results.at("loads")[0].at("arms")[0].at("capacities")[0].at("requests_per_second");
  // Theory gives a factor of 0.54, but these runs are short.
  CHECK(highest > 0.3 * 20'000);
  CHECK(highest < 0.8 * 20'000);
}

TEST_CASE("weft-compare restarts a user's server in each mode, and keeps their text as text",
          "[tools]") {
  const scratch_folder folder;
  const auto results = results_of(
      folder, {"--sweep=none", "--redis", "3 get <b>{key}", "--redis", "SET <b>{key} \xff", "--",
               built_program("weft-kv"), "--memory-only", "--port=0"});
  const auto& load = results.at("loads")[0];
  CHECK(load.at("classes")[0].at("share") == 0.75);
  CHECK(load.at("arms").back().at("steal") == to_string(steal_modes().back()));
  CHECK(load.at("arms").back().at("runs")[0].at("busy_share_by_core").size() == 2);
  CHECK(has_text(folder.read("report.html"), "GET &lt;b&gt;{key}"));
  CHECK_FALSE(has_text(folder.read("report.html"), "<b>"));
}

TEST_CASE("a server behind a script stops in good order, and trials are not its busy time",
          "[tools]") {
  const scratch_folder folder;
  const auto results =
      results_of(folder, {"--sweep=none", "--steal=off", "--connections=128", "--rate=100",
                          "--run-ms=400", "--http=/spin?us=5000", "--", "sh", "-c",
                          "\"$0\" --port=0; true", built_program("weft-httpd")});
  const auto& run = results.at("loads")[0].at("arms")[0].at("runs")[0];
  const double cores_busy =
      run.at("busy_share_by_core")[0].get<double>() + run.at("busy_share_by_core")[1].get<double>();
  CHECK(cores_busy > 0.1);
  // The true figure is half a core. Counting the requests that try each connection would make it
  // two.
  CHECK(cores_busy < 1.7);
}

TEST_CASE("weft-compare drives a server that is running, and leaves it so", "[tools]") {
  const scratch_folder folder;
  process server({"weft-httpd", "--port=0", "--cores=2"});
  const auto results =
      results_of(folder, {"--connect", server.listening_address(), "--http=/count/{key}",
                          "--metrics-path=/metrics", "--header=Authorization: secret", "--pid",
                          std::to_string(server.id())});
  const auto& arms = results.at("loads")[0].at("arms");
  REQUIRE(arms.size() == 1);
  CHECK(arms[0].at("steal") == "off");
  CHECK(arms[0].at("sweep").size() == 3);
  CHECK(arms[0].at("runs")[0].at("cpu_us_per_request").get<double>() > 0);
  CHECK_FALSE(has_text(folder.read("results.json"), "secret"));
  CHECK(server.stop(SIGTERM).status == 0);
}

TEST_CASE("weft-compare takes URLs, and the errors that it is told to expect", "[tools]") {
  const scratch_folder folder;
  process web({"weft-httpd", "--port=0", "--cores=2"});
  const auto missing =
      results_of(folder, {"--connect", "http://" + web.listening_address() + "/missing",
                          "--expect=429, 4xx", "--rate=1k", "--sweep=none"})
          .at("loads")[0];
  CHECK(missing.at("requests_per_second") == 1000);
  const auto& judged = missing.at("arms")[0].at("runs")[0].at("judged");
  CHECK(judged.at("errors") == judged.at("requests"));
  CHECK(has_text(folder.read("report.html"), "100% of all answers were expected errors"));

  process store({"weft-kv", "--memory-only", "--port=0", "--cores=2"});
  const auto reads = results_of(folder, {"--connect", "redis://" + store.listening_address() + "/0",
                                         "--sweep=none"})
                         .at("loads")[0];
  CHECK(reads.at("protocol") == "redis");

  for (const command_words& options : std::initializer_list<command_words>{
           {"--connect", "redis://:secret@" + store.listening_address(), "--expect=ERR"},
           {"--connect", "rediss://:secret@localhost"},
           {"--http=/{id} -H 'Key: secret'"},
           {"--header=secret"}}) {
    const ending end = process(briefly(folder, options)).wait();
    CHECK(end.status != 0);
    CHECK_FALSE(end.says("secret"));
  }
}

TEST_CASE("weft-compare switches a running service, and its mode comes back however that ends",
          "[tools]") {
  NEEDS(stealing_available(), "stealing");
  const scratch_folder folder;
  const std::string admin = unused_address();
  process server({"weft-httpd", "--port=0", "--cores=2", "--steal=queue", "--weft-admin", admin});
  const command_words live{"--connect", server.listening_address(), "--admin", admin, "--rate=1k"};
  const auto results = results_of(folder, live);
  const auto& arms = results.at("loads")[0].at("arms");
  REQUIRE(arms.size() == 3);
  CHECK(arms[0].at("runs")[0].at("steals") == 0);
  CHECK(arms[2].at("steal") == "on");
  CHECK(arms[2].at("runs")[0].at("cpu_us_per_request").get<double>() > 0);
  CHECK(ask_admin(admin, "GET /steal") == "200 queue\n");

  command_words endless = briefly(folder, live);
  endless.insert(endless.end(), {"--steal=on", "--repeats=100"});
  for (const int signal : {SIGINT, SIGKILL}) {
    process comparing(endless);
    await_answer(admin, "GET /steal", "200 o");
    CHECK(comparing.stop(signal).status == 128 + signal);
    if (signal == SIGKILL) await_answer(admin, "GET /steal", "200 queue");
    CHECK(ask_admin(admin, "GET /steal") == "200 queue\n");
  }

  // An operator's choice ends the comparison and stays, even if it is the mode that was lasting.
  for (const char* request : {"PUT /steal", "PUT /steal?for=1h"}) {
    process comparing(endless);
    await_answer(admin, "GET /steal", "200 o");
    ask_admin(admin, request, "queue");
    CHECK(comparing.wait().says("somebody else has set the service's mode"));
    CHECK(ask_admin(admin, "GET /steal") == "200 queue\n");
  }
}

TEST_CASE("on a machine with no CPU to spare, it is too noisy to tell", "[tools]") {
  NEEDS(stealing_available(), "stealing");
  const scratch_folder folder;
  const std::string cpu = std::to_string(::sched_getcpu());
  const process hog({"taskset", "-c", cpu, "sh", "-c", "while :; do :; done"});
  const auto results =
      results_of(folder, {"--sweep=none", "--steal=on", "--run-ms=200", "--rate=300",
                          "--weft-cpus=none", "--http=/spin?us=3000", "--", "taskset", "-c", cpu,
                          built_program("weft-httpd"), "--port=0"});
  CHECK(results.at("verdict").get<std::string>().starts_with("It is too noisy to tell"));
  CHECK(results.at("loads")[0].at("judgement").at("recommended").is_null());
}

TEST_CASE("a server that fails gets a message, and no figure", "[tools]") {
  const net::listener taken = net::listen("127.0.0.1:0");
  const std::string closed = unused_address();
  const std::string httpd = built_program("weft-httpd");
  std::vector<std::pair<command_words, const char*>> failures{
      {{"--", "/no/such/server"}, "cannot run /no/such/server"},
      {{"--", "sh", "-c", "echo no licence >&2; exit 3"},
       "exited with status 3. It wrote: no licence"},
      {{"--start-timeout=100ms", "--", "sleep", "60"},
       "did not print \"listening on ADDRESS\" within 0.1 s"},
      {{"--start-timeout=100ms", "--connect", closed, "--", "sleep", "60"},
       "did not listen on 127."},
      {{"--connect", closed}, "Connection refused"},
      {{"--", httpd, "--port=0", "--cores=1"}, "take --cores out of its command"},
      {{"--connect", taken.local_address().to_string(), "--", httpd}, "something listens on"},
      {{"--http=/", "--http=0.5 /missing", "--", httpd, "--port=0"},
       "answered \"HTTP/1.1 404 Not Found\" to GET /missing"},
      {{"--redis=INCR", "--", built_program("weft-kv"), "--memory-only", "--port=0"},
       "answered \"ERR wrong number"},
      {{"--run-ms=60000", "--", "timeout", "-s", "KILL", "3", httpd, "--port=0"},
       "was killed by signal 9"},
  };
  if (stealing_available())
    failures.push_back({{"--steal=queue", "--", httpd, "--port=0", "--steal=on"},
                        "take --steal out of its command"});
  for (const auto& [options, message] : failures) {
    const scratch_folder folder;
    const ending end = process(briefly(folder, options)).wait();
    INFO(end.err);
    CHECK(end.status == 1);
    CHECK(end.says(message));
    CHECK(end.out.empty());
    CHECK(std::filesystem::is_empty(folder.path()));
  }
}

TEST_CASE("Ctrl-C keeps the finished runs, and leaves no child", "[tools]") {
  const scratch_folder folder;
  const std::string script =
      fmt::format("echo $$ >> \"$0\"; exec \"{}\" --port=0", built_program("weft-httpd"));
  folder.write("pids", "");
  process comparing(
      briefly(folder, {"--repeats=100", "--", "sh", "-c", script, folder.path() / "pids"}));
  // The first repeat has up to three tries in each of three modes.
  const time_point give_up = deadline_after(2min);
  while (std::ranges::count(folder.read("pids"), '\n') < 10 && now() < give_up)
    std::this_thread::sleep_for(10ms);
  const ending end = comparing.stop(SIGINT);
  CHECK(end.status == 128 + SIGINT);
  CHECK(has_text(end.out, "No verdict"));
  const auto results = nlohmann::json::parse(folder.read("results.json"));
  CHECK(results.at("cut_short_by") == "interrupted");
  CHECK_FALSE(results.at("loads")[0].at("arms")[0].at("runs").empty());
  std::istringstream pids(folder.read("pids"));
  for (pid_t pid = 0; pids >> pid;) CHECK(::kill(pid, 0) != 0);
}

TEST_CASE("weft-compare tradeoffs measures each choice against its alternative", "[tools]") {
  // The program's loops are sized for an optimised build.
  NEEDS_NO_SANITIZER();
  const scratch_folder folder;
  command_words command = briefly(folder, {});
  command.insert(command.begin() + 1, "tradeoffs");
  const ending end = process(command).wait();
  INFO(end.err);
  REQUIRE(end.status == 0);
  CHECK(has_text(end.out, "they run as C, A, B with the slot, and as A, B, C without"));
  const auto results = nlohmann::json::parse(folder.read("results.json"));
  std::map<std::string, double> second_alternatives;
  for (const auto& each : results.at("trials")) {
    second_alternatives.emplace(each.at("choice"),
                                each.at("alternatives").back().at("samples").at(0));
  }
  CHECK(second_alternatives.size() == 6);
  CHECK(second_alternatives["blocking calls"] >=
        20);  // ms, behind a call that blocks the core for so long
}

TEST_CASE("weft-compare matches HTTP/2 replies by stream, over one connection", "[tools]") {
  NEEDS(http::http2_available(), "a build with HTTP/2");
  const scratch_folder folder;
  const ending end =
      process({"weft-compare", "--http2", "--cores=2", "--connections=1", "--steal=off",
               "--repeats=1", "--run-ms=100", "--sweep=none", "--skew=0.5", "--http=/spin?us=200",
               "--http=POST /nowhere text", "--expect=404", "--out", folder.path()})
          .wait();
  INFO(end.err);
  REQUIRE(end.status == 0);
  CHECK(has_text(folder.read("report.html"), "made with HTTP/2"));
  const auto results = nlohmann::json::parse(folder.read("results.json"));
  CHECK(results.at("settings").at("http2") == true);
  CHECK(results.at("loads")[0].at("connections") == 1);
  const auto& classes = results.at("loads")[0].at("arms")[0].at("runs")[0].at("classes");
  CHECK(classes[0].at("unanswered") == 0);
  CHECK(classes[0].at("errors") == 0);
  CHECK(classes[0].at("p50_us").get<double>() >= 200);
  CHECK(classes[1].at("requests").get<int>() > 20);
  CHECK(classes[1].at("errors") == classes[1].at("requests"));
}

TEST_CASE("weft-compare stops at an unexpected error over HTTP/2, or refuses a build without it",
          "[tools]") {
  const ending end = process(briefly(scratch_folder(), {"--http2", "--http=/nowhere"})).wait();
  INFO(end.err);
  CHECK(end.status == (http::http2_available() ? 1 : 2));
  CHECK(end.says(http::http2_available() ? "add --expect 404"
                                         : "needs a build of weft with nghttp2"));
}

TEST_CASE("weft-compare refuses bad options before it measures", "[tools]") {
  const std::vector<std::pair<command_words, const char*>> refusals{
      {{"--slo=2"}, "a time with its unit"},
      {{"--scenario=warm"}, "names that --list shows"},
      {{"--scenario=heavy-tail=9"}, "from 0 to 4"},
      {{"--simulate", "--cores=257"}, "at most 256 cores"},
      {{"--simulate", "--", "true"}, "not a server"},
      {{"--redis=PING"}, "--redis needs a server"},
      {{"--rate=1e8"}, "at most ten million requests"},
      {{"--"}, "must follow --"},
      {{"--admin=9000"}, "name it with --connect"},
      {{"--connect=9000", "--admin=9001", "--slo=1ms"}, "the load stays light"},
      {{"--connect=http://localhost:9000/a", "--http=/b"}, "the URL's path is a request too"},
      {{"--expect=busy"}, "takes statuses for HTTP"},
      {{"--http2", "--redis=PING", "--", "true"}, "--http2 is for HTTP, not Redis"},
      {{"--http2", "--simulate"}, "--simulate does not speak HTTP/2"},
  };
  for (const auto& [options, message] : refusals) {
    const ending end = process(briefly(scratch_folder(), options)).wait();
    INFO(end.err);
    CHECK(end.status == 2);
    CHECK(end.says(message));
  }
  const ending end =
      process({"weft-compare", "--steal=off", "--cores=2", "--out=/dev/null/x"}).wait();
  CHECK(end.status == 1);
  CHECK(end.err == "weft-compare: cannot write to /dev/null/x: Not a directory\n");
}

}  // namespace
}  // namespace weft::test
