// The gateway between clients and a failing upstream, in virtual time.
#include "gateway/program.hpp"
#include "support/certificates.hpp"
#include "support/modes.hpp"
#include "support/seeds.hpp"
#include "support/web.hpp"

#include <csignal>
#include <map>
#include <random>

namespace weft::test {
namespace {

class gateway_story {
 public:
  gateway_story(std::uint64_t seed, bool is_secure, const scratch_folder& folder)
      : random_(seed),
        folder_(folder),
        url_(is_secure ? "https://other.test:8443" : "http://other.test:8443"),
        client_({.tls = is_secure ? std::optional(trusting_client()) : std::nullopt}) {}

  void begin(const gateway::program& chosen) {
    start_upstream();
    gateway_.start([&chosen] { chosen.serve(); });
    gateway_.wait_until_listening();
  }

  /// Whatever the upstream does, a client gets a whole right answer or knows that it has not.
  void weather_storm(bool has_resets) {
    const task<> faults = spawn([this] {
      for (int each = 0; each < 4; ++each) do_harm();
    });
    in_parallel(2, [&](unsigned /*index*/) {
      while (!faults.done()) {
        const outcome got = ask("old");
        EXPECT(got.is_right || got.status == 502 || got.status == 504 || got.was_cut_short ||
               (has_resets && got.status == 0));
        ++endings[got.is_right ? 200 : got.status];
        sleep_for(up_to(40ms) + (is_long_fault_ ? 500ms : 0ms)).value();
      }
    });
    for (const auto& [name, times] : posts_) EXPECT_EQ(times, 1);
  }

  /// A kept connection may be to an upstream that has been restarted, so a GET must be tried again.
  void recover() {
    sleep_for(3s).value();
    in_parallel(2, [&](unsigned /*index*/) { EXPECT(ask("old", "GET").is_right); });
  }

  void reload() {
    EXPECT_EQ(ask("new").status, 401);
    folder_.write("tenants", "first old 1000000 1000000\nsecond new 0.001 1\n");
    const task<> meanwhile = spawn([this] { EXPECT(ask("old", "GET").is_right); });
    sleep_for(up_to(2ms)).value();
    gateway_.signal(SIGHUP);
    sleep_for(1s).value();
    EXPECT(ask("new", "GET").is_right);
    EXPECT_EQ(ask("new").status, 429);
  }

  /// A request that has reached the upstream is finished.
  void drain() {
    const int before = handled_;
    const task<> last = spawn([this] { EXPECT(ask("old", "GET").is_right); });
    while (handled_ == before && !last.done()) sleep_for(100us).value();
    sleep_for(up_to(3ms)).value();
    const time_point start = now();
    gateway_.signal(SIGTERM);
    gateway_.join();
    EXPECT(now() - start < 3s);
    poll_until([&] { return last.done(); });
  }

  static inline std::map<int, int> endings;

 private:
  struct outcome {
    int status = 0;
    bool is_right = false;
    bool was_cut_short = false;
  };

  duration up_to(duration longest) { return longest * static_cast<long>(random_() % 1000) / 1000; }

  outcome ask(const std::string& key, std::string method = {}) {
    if (method.empty()) method = random_() % 2 == 0 ? "GET" : "POST";
    const std::string name = std::to_string(++asked_);
    const std::string body = method == "POST" ? patterned(random_() % 20'000) : "";
    auto answer = client_.open({.method = method,
                                .url = url_ + "/" + name,
                                .headers = {{"X-Api-Key", key}},
                                .body = body});
    if (!answer) return {};
    std::string received;
    for (;;) {
      const http::body_piece piece = answer->read_body();
      if (!piece) return {.was_cut_short = true};
      const std::optional<std::string_view> bytes = *piece;
      if (!bytes) break;
      received += *bytes;
    }
    return {answer->status(), answer->status() == 200 && received == name + body + "end"};
  }

  void start_upstream() {
    upstream_.start([this] {
      http::router routes;
      routes.add("*", "/{name}", [this](const http::request& request, http::response& reply) {
        ++handled_;
        if (request.method() == "POST") ++posts_[request.parameter("name")];
        reply.write(request.parameter("name") + request.body());
        if (sleep_for(up_to(5ms)) && reply.flush() && sleep_for(up_to(5ms))) reply.write("end");
      });
      http::serve(net::listen("0.0.0.0:80"), {.mobility = mobile}, routes);
    });
    upstream_.wait_until_listening();
  }

  void do_harm() {
    sleep_for(up_to(50ms)).value();
    const auto kind = random_() % 5;
    const auto let_it_last = [this] {
      is_long_fault_ = random_() % 2 == 0;
      sleep_for(up_to(is_long_fault_ ? 4s : duration(20ms))).value();
      is_long_fault_ = false;
    };
    if (kind == 0) {
      simulated::cut_link("other.test", "upstream");
      let_it_last();
      simulated::mend_link("other.test", "upstream");
    } else if (kind == 1) {
      simulated::hang_lookups("upstream");
      let_it_last();
      simulated::resume_lookups("upstream");
    } else {
      kind == 2 ? upstream_.stop() : upstream_.signal(kind == 3 ? SIGKILL : SIGTERM);
      upstream_.join();
      let_it_last();
      start_upstream();
    }
  }

  std::mt19937_64 random_;
  const scratch_folder& folder_;
  std::string url_;
  int asked_ = 0;
  int handled_ = 0;
  bool is_long_fault_ = false;
  std::map<std::string, int> posts_;
  simulated::host upstream_{"upstream"};
  simulated::host gateway_{"other.test"};
  http::client client_;
};

TEST_CASE("the gateway weathers a failing upstream, a reload and a drain, with many seeds",
          "[apps]") {
  NEEDS_TLS();
  const scratch_folder folder;
  const auto [first, last] = seeds_to_run();
  log::set_level(log::level::error);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    INFO(fmt::format("to run it alone: WEFT_TEST_SEEDS={0}-{0}", seed));
    const bool is_secure = seed % 2 == 0;
    const bool has_resets = seed % 5 == 0;
    std::vector<std::string> words{"gateway",     "--bind=0.0.0.0", "--upstream=http://upstream",
                                   "--timeout=2", "--tenants",      folder.path() / "tenants"};
    if (is_secure)
      words.insert(words.end(), {"--tls-cert", pem("other"), "--tls-key", pem("other", ".key")});
    std::vector<const char*> arguments(words.size());
    std::ranges::transform(words, arguments.begin(), &std::string::c_str);
    gateway::program chosen;
    REQUIRE(!chosen.options.parse(static_cast<int>(arguments.size()), arguments.data()));
    folder.write("tenants", "first old 1000000 1000000\n");

    const config cores{
        .cores = 2, .steal = steal_modes()[seed % steal_modes().size()], .chaos = seed % 7 < 3};
    const network_options network{.reset_chance = has_resets ? 0.01 : 0, .buffer_bytes = 8192};
    simulation(cores, {.seed = seed, .time_limit = 10min, .network = network}).run([&] {
      gateway_story story(seed, is_secure, folder);
      story.begin(chosen);
      story.weather_storm(has_resets);
      if (has_resets) return;
      story.recover();
      story.reload();
      story.drain();
    });
    REQUIRE(check_findings() > 0);
  }
  log::set_level(log::level::info);
  if (last - first < 99) return;
  for (const int each : {0, 200, 502, 504}) CHECK(gateway_story::endings[each] > 0);
}

}  // namespace
}  // namespace weft::test
