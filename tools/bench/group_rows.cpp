#include "group_rows.hpp"

#include "compare/load/scenarios.hpp"
#include "program_arms.hpp"
#include "tail_arms.hpp"

namespace weft::bench {
namespace {

server bound_httpd(unsigned cores, steal_mode steal, std::vector<std::string> options = {}) {
  options.emplace_back("--weft-cpus=all");
  return weft_server({"weft-httpd"}, cores, steal, options);
}

measurement at_full_load(std::vector<std::string> options) {
  return under_load(bound_httpd(1, steal_mode::off, std::move(options)),
                    [] { return http_traffic(1); });
}

measurement without_shedding(const server& target) {
  compare::load offered = compare::find_scenario("shedding").make({}, target.cores);
  offered.shed_after = {};
  return under_open_load(std::move(offered), target);
}

}  // namespace

row background_row() {
  return {"background",
          "weft-httpd alone, and beside an always-busy background fiber on each core",
          {{"full-alone", at_full_load({})},
           {"full", at_full_load({"--background"})},
           {"off-alone", under_scenario("balanced", bound_httpd(1, steal_mode::off))},
           {"off", under_scenario("background", bound_httpd(1, steal_mode::off))},
           {"on-alone", under_scenario("balanced", bound_httpd(2, steal_mode::on))},
           {"on", under_scenario("background", bound_httpd(2, steal_mode::on))}},
          {ratio("requests_per_s", "full", "full-alone", at_least(0.95)),
           ratio("p99_us", "off", "off-alone", at_most(1.25)),
           ratio("p99_us", "on", "on-alone", at_most(1.25)),
           {.value = {"off", "spare_share"}, .target = at_least(0.9)},
           {.value = {"on", "spare_share"}, .target = at_least(0.9)}}};
}

row shares_row() {
  row made{"shares", "two busy groups with 100 and 300 shares, on two cores", {}, {}};
  for (const steal_mode mode : {steal_mode::off, steal_mode::queue, steal_mode::on}) {
    const std::string name(to_string(mode));
    made.arms.push_back({name, long_mobile_work("shares", mode)});
    made.comparisons.push_back({.value = {name, "error"}, .target = at_most(0.05)});
  }
  return made;
}

row bulk_copy_row() {
  return {"bulk-copy",
          "small reads and syncs beside a copy of a large file",
          {{"alone", file_work("copy-none")},
           {"default", file_work("copy-default")},
           {"background", file_work("copy-background")}},
          {ratio("sync_p99_us", "background", "alone"), ratio("sync_p99_us", "default", "alone"),
           ratio("read_p99_us", "background", "alone"), ratio("read_p99_us", "default", "alone")}};
}

row shedding_row() {
  row made{"shedding",
           "requests of 200 µs at twice the capacity, with 503 after a wait of 10 ms",
           {},
           {}};
  for (const auto& [name, cores, mode] :
       {std::tuple("off", 1U, steal_mode::off), {"on", 2U, steal_mode::on}}) {
    const std::string capacity = std::string(name) + "-capacity";
    made.arms.push_back({name, under_scenario("shedding", bound_httpd(cores, mode))});
    made.arms.push_back({capacity, without_shedding(bound_httpd(cores, mode))});
    made.comparisons.push_back(ratio("goodput", name, capacity.c_str(), at_least(0.85)));
    made.comparisons.push_back({.value = {name, "good_p99_us"}, .target = at_most(50'000)});
  }
  return made;
}

}  // namespace weft::bench
