#include "server_arms.hpp"

#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "common/statistics.hpp"
#include "load_client.hpp"
#include "supervision.hpp"

#include <fmt/format.h>

#include <fstream>
#include <future>
#include <thread>

namespace weft::bench {
namespace {

constexpr unsigned load_connections = 128;

// Without a master, the one worker is weft-bench's own child, and so cannot outlive it. The
// temporary folders are named because the built-in ones are root's.
constexpr std::string_view nginx_configuration = R"(daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 1024; }}
http {{
  access_log off;
  server_tokens off;
  keepalive_requests 2000000000;
  client_body_temp_path nginx-temp;
  fastcgi_temp_path nginx-temp;
  proxy_temp_path nginx-temp;
  scgi_temp_path nginx-temp;
  uwsgi_temp_path nginx-temp;
  server {{
    listen 127.0.0.1:{};
    location = / {{ return 200 ok; }}
  }}
}}
)";

void await_listening(const tools::child_process& child, std::string_view name, std::uint16_t port) {
  const time_point deadline = deadline_after(std::chrono::seconds(20));
  do {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    tools::throw_if_interrupted();
    throw_if_ended(child, name);
    if (now() > deadline) throw std::runtime_error(fmt::format("{} did not listen", name));
  } while (!connect_to_loopback(port));
}

/// No request is in flight at either reading of the CPU time.
figures apply_load(const tools::child_process& child, std::uint16_t port, const traffic& kind,
                   duration length) {
  load_client client(port, load_connections, kind);
  client.prepare();
  client.run_for(length / 10);
  const duration used_before = child.cpu_time();
  const time_point start = now();
  const auto requests = static_cast<double>(client.run_for(length));
  const double elapsed_us = tools::in_microseconds(now() - start);
  const double used_us = tools::in_microseconds(child.cpu_time() - used_before);
  return {{"cpu_us", used_us / requests},
          {"requests_per_s", requests / elapsed_us * 1e6},
          {"busy_cores", used_us / elapsed_us}};
}

}  // namespace

server weft_server(const program& which, unsigned cores, steal_mode steal,
                   const std::vector<std::string>& options) {
  return {which.name, cores,
          [=](workbench& bench, std::uint16_t port) {
            std::vector<std::string> command = bench.weft_command(which, cores, steal);
            command.push_back(fmt::format("--port={}", port));
            command.insert(command.end(), options.begin(), options.end());
            return command;
          },
          steal};
}

server peer_server(const program& which, const std::vector<std::string>& options, unsigned cores) {
  return {which.name, cores, [=](workbench& bench, std::uint16_t port) {
            std::vector<std::string> command{bench.locate(which), "--port", std::to_string(port)};
            command.insert(command.end(), options.begin(), options.end());
            return command;
          }};
}

server nginx_server() {
  return {"nginx", 1, [](workbench& bench, std::uint16_t port) -> std::vector<std::string> {
            const std::string nginx = bench.locate({"nginx", origin::system, "-v"});
            const std::filesystem::path file = bench.scratch_folder() / "nginx.conf";
            std::ofstream(file) << fmt::format(nginx_configuration, port);
            return {nginx, "-e", "stderr", "-p", bench.scratch_folder(), "-c", file};
          }};
}

server redis_server() {
  return {"redis-server", 1, [](workbench& bench, std::uint16_t port) -> std::vector<std::string> {
            return {bench.locate({"redis-server", origin::system}),
                    "--bind",
                    "127.0.0.1",
                    "--port",
                    std::to_string(port),
                    "--save",
                    "",
                    "--dir",
                    bench.scratch_folder()};
          }};
}

measurement under_load(server target, std::function<traffic()> make_traffic) {
  return [target = std::move(target), make_traffic = std::move(make_traffic)](workbench& bench) {
    const std::uint16_t port = free_loopback_port();
    const tools::child_process child(target.command(bench, port),
                                     {.cpus = bench.cpus(target.cores)});
    await_listening(child, target.name, port);
    auto on_own_cpu = std::async(std::launch::async, [&] {
      tools::run_only_on(bench.cpus_after(target.cores));
      return apply_load(child, port, make_traffic(), bench.settings.long_sample);
    });
    on_own_cpu.wait();
    throw_if_ended(child, target.name);  // which says more than the client's error
    return on_own_cpu.get();
  };
}

}  // namespace weft::bench
