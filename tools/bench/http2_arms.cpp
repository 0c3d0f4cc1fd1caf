#include "http2_arms.hpp"

#include <weft/net/http/version.hpp>
#include "compare/load/wire.hpp"
#include "compare/run/comparison.hpp"
#include "supervision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace weft::bench {
namespace {

struct h2load_request {
  std::string path;
  std::vector<std::string> options;
  /// The size of a right reply's body.
  std::uint64_t reply_bytes = 0;
};

/// h2load counts a failed gRPC call as a success, since its HTTP status is 200. Such a reply has no
/// message. So the load is a number of requests, and not a time, and the bytes must add up exactly.
std::uint64_t run_h2load(workbench& bench, std::uint16_t port, duration length,
                         stream_counts counts, const h2load_request& request) {
  constexpr std::chrono::microseconds time_for_each(10);
  const std::uint64_t total = std::max(static_cast<std::uint64_t>(length / time_for_each),
                                       std::uint64_t{counts.connections} * counts.streams);
  std::vector<std::string> command{
      bench.locate({"h2load", origin::system}), fmt::format("-n{}", total),
      fmt::format("-c{}", counts.connections), fmt::format("-m{}", counts.streams)};
  command.insert(command.end(), request.options.begin(), request.options.end());
  command.push_back(fmt::format("http://127.0.0.1:{}{}", port, request.path));
  const tools::child_process load(command);
  await_success(load, "h2load", length);
  const std::string report = load.output();
  for (const std::string& wanted :
       {fmt::format(" {} succeeded", total), fmt::format(" {} 2xx", total),
        fmt::format("({}) data", total * request.reply_bytes)}) {
    if (report.find(wanted) == std::string::npos) {
      throw std::runtime_error("h2load did not get good replies: " + report);
    }
  }
  return total;
}

}  // namespace

server weft_http2_server(const program& which, unsigned cores, steal_mode steal) {
  server made = weft_server(which, cores, steal);
  made.command = [command = std::move(made.command)](workbench& bench, std::uint16_t port) {
    if (!http::http2_available()) throw unavailable("this build has no HTTP/2");
    return command(bench, port);
  };
  return made;
}

server nginx_http2_server() {
  return nginx_server([](workbench& bench, std::uint16_t port) {
    const tools::child_process features({bench.locate({"nginx", origin::system, "-v"}), "-V"});
    await_success(features, "nginx", {});
    if (features.errors().find("http_v2_module") == std::string::npos) {
      throw unavailable("this nginx has no HTTP/2");
    }
    return fmt::format("server {{ listen 127.0.0.1:{} http2; location = / {{ return 200 ok; }} }}",
                       port);
  });
}

measurement under_h2load(server target, stream_counts counts) {
  return under_program(std::move(target),
                       [counts](workbench& bench, std::uint16_t port, duration length) {
                         return run_h2load(bench, port, length, counts, {"/", {}, 2});
                       });
}

measurement under_grpc_calls(server target, stream_counts counts) {
  return under_program(std::move(target), [counts](workbench& bench, std::uint16_t port,
                                                   duration length) {
    // A message follows a flag for compression, and four bytes for its length.
    constexpr char size = 64;
    const std::string body = std::string{0, 0, 0, 0, size} + std::string(size, 'x');
    const std::string file = bench.scratch_folder() / "grpc-message";
    std::ofstream(file, std::ios::binary) << body;
    return run_h2load(bench, port, length, counts,
                      {"/bench.Echo/Echo",
                       {"-d", file, "-H", "content-type: application/grpc", "-H", "te: trailers"},
                       body.size()});
  });
}

measurement over_one_connection(server target) {
  return [target = std::move(target)](workbench& bench) -> figures {
    compare::results found;
    compare::experiment& settings = found.settings;
    settings.loads = {{.name = "one connection",
                       .description = {},
                       .requests_per_second = 2000,
                       .classes = {parse_request(compare::protocol::http, "/spin?us=200")},
                       .http2 = true,
                       .connections = 1}};
    settings.modes = {target.steal};
    settings.command = target.command(bench, 0);
    settings.server.cores = target.cores;
    settings.server_cpus = bench.cpus(target.cores);
    settings.generator_cpus = bench.cpus_after(target.cores);
    // As in weft-compare, the cores are bound if the generator shares their CPUs.
    if (settings.generator_cpus == settings.server_cpus) {
      settings.generator_cpus.clear();
      settings.server.pin_threads = true;
    }
    settings.repeats = 1;
    settings.slo = std::chrono::milliseconds(5);
    settings.length = bench.settings.long_sample / 2;
    settings.warm_up = settings.length / 10;
    run_comparison(found, [&](const compare::load& offered, const compare::schedule& planned,
                              steal_mode mode, std::uint64_t /*seed*/) {
      return run_for_real(settings, offered, planned, mode);
    });
    return {{"requests_per_s", found.loads.at(0).arms.at(0).capacities.at(0).requests_per_second}};
  };
}

}  // namespace weft::bench
