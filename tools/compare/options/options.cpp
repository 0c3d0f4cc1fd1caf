#include "compare/options/options.hpp"

#include "compare/load/wire.hpp"
#include "compare/options/values.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string.hpp>

#include <stdexcept>

namespace weft::compare {
namespace {

void read_cost(std::string_view text, modelled_costs& costs) {
  std::vector<std::string> parts = split_at(text, "=");
  boost::replace_all(parts[0], "-", "_");
  bool known = false;
  for (const auto& [name, value] : all_costs) {
    const bool named = parts.size() == 2 && says(parts[0], std::string(name).c_str());
    if (named || says(text, "none")) costs.*value = named ? time_from(parts[1], {}) : duration();
    known = known || named || says(text, "none");
  }
  if (!known) {
    std::string names;
    for (const named_cost& each : all_costs) names += fmt::format(" {}", each.name);
    throw std::invalid_argument(
        fmt::format("none, or like io=5us with one of these names:{}", names));
  }
}

/// Wraps `read`, so that its refusal does not repeat a text which has `mark`. Such a text may hold
/// a password or a token, and messages end up in logs.
command_line::reader discreet(const char* mark, command_line::reader read) {
  return [mark, read = std::move(read)](std::string_view text) {
    try {
      read(text);
    } catch (const std::invalid_argument& wanted) {
      if (text.find(mark) == std::string_view::npos) throw;
      throw command_line::unquoted_refusal(wanted.what());
    }
  };
}

void read_expected(std::string_view text, std::vector<std::string>& expected) {
  for (std::string each : split_at(text, ",")) {
    boost::to_upper(each);
    boost::trim(each);
    const bool is_status = each.size() == 3 && each[0] >= '1' && each[0] <= '5' &&
                           (each.ends_with("XX") || boost::all(each, boost::is_digit()));
    if (!is_status && (each.empty() || !boost::all(each, boost::is_upper()))) {
      throw std::invalid_argument(
          "statuses like 404,429 or 5xx, or the first words of Redis errors");
    }
    expected.push_back(each);
  }
}

}  // namespace

options::options()
    : line(
          "Measures a server under skewed loads, with stealing off and on.\n\n"
          "  weft-compare [OPTIONS]                  weft-httpd, under the built-in scenarios\n"
          "  weft-compare [OPTIONS] -- COMMAND...    your server, restarted for each run\n"
          "  weft-compare --connect ADDRESS ...      a server that is running\n"
          "  weft-compare --connect A --admin B      the same, switched under its own traffic\n"
          "  weft-compare --simulate --cores 64      the scenarios in virtual time\n"
          "  weft-compare tradeoffs                  each design choice against its alternative\n"
          "  weft-compare costs                      what --simulate charges, on this machine\n\n"
          "The runtime's options apply to the server. --steal picks one mode to compare with "
          "off.") {
  line.flag("--quick", quick, "Finish in under 45 seconds, with fewer scenarios and shorter runs");
  line.option(
      "--out", "DIR", [this](std::string_view text) { out = text; },
      "Write results.json and report.html to this folder");
  line.option("--repeats", repeats,
              "Runs of each load and mode (default: 5, and more while the answer is open)", 1, 100);
  line.option(
      "--time", "TIME",
      [this](std::string_view text) {
        time = time_from(text, duration(1), std::chrono::hours(24));
      },
      "Add repeats while the answer is open, until this has passed");
  line.option("--run-ms", run_ms, "Length of the shortest runs (default: 1000; with --admin: 2000)",
              10, 60'000);
  line.option("--seed", direct.seed, "Seed of the schedules (default: 1)");
  add_load_options();
  add_server_options();
  line.flag("--simulate", simulate, "Run on up to 256 virtual cores, in virtual time");
  line.repeatable(
      "--cost", "NAME=TIME|none", [this](std::string_view text) { read_cost(text, costs); },
      "Change one of the simulation's costs, or make all zero");
}

void options::add_load_options() {
  line.flag("--list", list, "List the scenarios and their dials");
  line.repeatable(
      "--scenario", "NAME[=SKEW],...",
      [this](std::string_view text) {
        for (const std::string& each : split_at(text, ",")) {
          const std::size_t equals = each.find('=');
          const scenario& kind = find_scenario(each.substr(0, equals));
          scenarios.push_back({&kind, std::nullopt});
          if (equals == std::string::npos) continue;
          try {
            scenarios.back().skew = number_from(each.substr(equals + 1), 0, kind.highest_skew);
          } catch (const std::invalid_argument& wanted) {
            throw std::invalid_argument(fmt::format("{}= and {}", kind.name, wanted.what()));
          }
        }
      },
      "Run only these scenarios");
  line.option(
      "--skew", "X", [this](std::string_view text) { skew = number_from(text, 0, 1000); },
      "The scenarios' dial; for your own requests, one core's extra load in even shares");
  line.option(
      "--rate", "N",
      [this](std::string_view text) {
        rate = count_from(boost::erase_last_copy(std::string(text), "/s"), 1, 1e8);
      },
      "Requests a second, such as 10k (default: the scenario's, or 2000; simulated: 1000 a core; "
      "with --admin: 200)");
  line.option(
      "--slo", "TIME", [this](std::string_view text) { direct.slo = time_from(text, duration(1)); },
      "Find each mode's highest load with p99 within this, such as 2ms");
  line.option(
      "--sweep", "X,...|none",
      [this](std::string_view text) {
        sweep.emplace();
        if (says(text, "none")) return;
        for (const std::string& each : split_at(text, ","))
          sweep->push_back(number_from(each, 0.01, 100));
      },
      "Multiples of the rate to run once each, for the chart");
  line.option("--connections", connections,
              "Without --http2, rounded up to a multiple of the cores (default: 128, or 16 a core; "
              "more for overload)",
              1, most_connections);
  line.flag("--http2", direct.http2,
            "Speak HTTP/2: by prior knowledge, or through ALPN with https://");
  line.repeatable(
      "--http", "REQUEST",
      discreet(
          " -H",
          [this](std::string_view text) { http.push_back(parse_request(protocol::http, text)); }),
      "'[WEIGHT] [METHOD] /PATH [-H \"NAME: VALUE\"]... [BODY]', with {key} for a key; one for "
      "each kind");
  line.repeatable(
      "--redis", "REQUEST",
      [this](std::string_view text) { redis.push_back(parse_request(protocol::redis, text)); },
      "'[WEIGHT] COMMAND [ARGUMENT]...', likewise");
  line.repeatable(
      "--header", "'NAME: VALUE'",
      discreet("", [this](std::string_view text) { headers.push_back(parse_header(text)); }),
      "For every HTTP request");
  line.repeatable(
      "--expect", "STATUS,...", [this](std::string_view text) { read_expected(text, expected); },
      "Errors that are normal answers, such as 404,429 or 5xx");
  line.option(
      "--keys", "N",
      [this](std::string_view text) { keys = static_cast<unsigned>(count_from(text, 1, 1e7)); },
      "{key} is from 1 to this (default: 100k)");
  line.option(
      "--zipf", "X", [this](std::string_view text) { zipf = number_from(text, 0, 10); },
      "Zipf's exponent for {key}; 0 is uniform (default: 0.99)");
}

void options::add_server_options() {
  line.option("--connect", "ADDRESS|URL",
              discreet("@",
                       [this](std::string_view text) {
                         url = parse_server(text);
                         direct.address = url.address;
                       }),
              "Where the server listens (default: as its \"listening on\" line says)");
  line.option("--tls-ca", tls_roots,
              "For https:// and rediss://: trust this PEM file, and not the system's roots");
  line.option(
      "--admin", "ADDRESS",
      [this](std::string_view text) { direct.admin = parse_server(text).address; },
      "A running server's --weft-admin, through which its mode is switched");
  line.option(
      "--port", "N",
      [this](std::string_view text) {
        const auto local = net::address::parse("127.0.0.1:" + boost::trim_copy(std::string(text)));
        if (!local || local->port() == 0)
          throw std::invalid_argument("a whole number from 1 to 65535");
        direct.address = *local;
      },
      "The same as --connect 127.0.0.1:N");
  line.option(
      "--start-timeout", "TIME",
      [this](std::string_view text) { direct.start_timeout = time_from(text, duration(1)); },
      "How long the server may take to listen (default: 10s)");
  line.option("--pid", direct.pid, "A running server's process, for its CPU time", 1);
  line.option(
      "--metrics-path", "/PATH",
      [this](std::string_view text) {
        direct.metrics_path = parse_request(protocol::http, text).words[1];
      },
      "Where a running server gives weft's metrics, for its mode, busy time and steals");
}

std::optional<int> options::parse(int argc, const char* const* argv) {
  std::vector<const char*> own(argv, argv + argc);
  const auto dashes = std::ranges::find(own, std::string_view("--"));
  if (dashes != own.end()) {
    direct.command.assign(dashes + 1, own.end());
    direct.own_server = true;
    own.erase(dashes, own.end());
  }
  if (own.size() > 1 && (says(own[1], "tradeoffs") || says(own[1], "costs"))) {
    chosen_task = says(own[1], "costs") ? task::costs : task::tradeoffs;
    own.erase(own.begin() + 1);
  }
  if (own.size() > 1 && own[1][0] != '-') {
    static_cast<void>(line.parse(1, own.data()));
    line.complain(fmt::format(
        "\"{}\" is no task or option: a server's command goes after -- (see --help)", own[1]));
    return 2;
  }
  return line.parse(static_cast<int>(own.size()), own.data());
}

}  // namespace weft::compare
