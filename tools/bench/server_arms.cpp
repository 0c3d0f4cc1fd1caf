#include "server_arms.hpp"

#include "common/interruption.hpp"
#include "common/machine.hpp"
#include "common/statistics.hpp"
#include "load_client.hpp"
#include "proc_files.hpp"
#include "supervision.hpp"

#include <fmt/format.h>

#include <deque>
#include <fstream>
#include <future>
#include <thread>

namespace weft::bench {
namespace {

constexpr unsigned load_connections = 128;

// The argument is what else the http block holds. Without a master, the one worker is weft-bench's
// own child, and so cannot outlive it. The temporary folders are named because the built-in ones
// are root's.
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
  {}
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

/// Runs `load`, which returns how many requests it made, with none in flight before or after.
figures time_load(const tools::child_process& child, const std::function<std::uint64_t()>& load) {
  const duration used_before = child.cpu_time();
  const time_point start = now();
  const auto requests = static_cast<double>(load());
  const double elapsed_us = tools::in_microseconds(now() - start);
  const double used_us = tools::in_microseconds(child.cpu_time() - used_before);
  return {{"cpu_us", used_us / requests},
          {"requests_per_s", requests / elapsed_us * 1e6},
          {"busy_cores", used_us / elapsed_us}};
}

/// Starts the server, and runs `client(bench, server's process, port)` on the next CPU.
measurement with_client(server target, auto client) {
  return [target = std::move(target), client = std::move(client)](workbench& bench) {
    const std::uint16_t port = free_loopback_port();
    const tools::child_process child(target.command(bench, port),
                                     {.cpus = bench.cpus(target.cores)});
    await_listening(child, target.name, port);
    auto on_own_cpu = std::async(std::launch::async, [&]() -> figures {
      tools::run_only_on(bench.cpus_after(target.cores));
      return client(bench, child, port);
    });
    on_own_cpu.wait();
    throw_if_ended(child, target.name);  // which says more than the client's error
    return on_own_cpu.get();
  };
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

server nginx_server(std::function<std::string(workbench&, std::uint16_t port)> blocks) {
  return {"nginx", 1,
          [blocks = std::move(blocks)](workbench& bench,
                                       std::uint16_t port) -> std::vector<std::string> {
            const std::string nginx = bench.locate({"nginx", origin::system, "-v"});
            const std::filesystem::path file = bench.scratch_folder() / "nginx.conf";
            std::ofstream(file) << fmt::format(nginx_configuration, blocks(bench, port));
            return {nginx, "-e", "stderr", "-p", bench.scratch_folder(), "-c", file};
          }};
}

server nginx_server() {
  return nginx_server([](workbench& /*bench*/, std::uint16_t port) {
    return fmt::format("server {{ listen 127.0.0.1:{}; location = / {{ return 200 ok; }} }}", port);
  });
}

server redis_server(const std::vector<std::string>& options) {
  std::vector<std::string> all{"--bind", "127.0.0.1", "--save", ""};
  all.insert(all.end(), options.begin(), options.end());
  return with_folder(peer_server({"redis-server", origin::system}, all));
}

server with_folder(server target) {
  target.command = [command = std::move(target.command)](workbench& bench, std::uint16_t port) {
    std::vector<std::string> words = command(bench, port);
    const std::filesystem::path folder = bench.scratch_folder() / "data";
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    words.insert(words.end(), {"--dir", folder});
    return words;
  };
  return target;
}

measurement under_load(server target, std::function<traffic()> make_traffic) {
  return with_client(std::move(target), [make_traffic = std::move(make_traffic)](
                                            workbench& bench, const tools::child_process& child,
                                            std::uint16_t port) {
    const traffic kind = make_traffic();
    load_client client(port, load_connections, kind);
    client.prepare();
    client.run_for(bench.settings.long_sample / 10);
    return time_load(child, [&] { return client.run_for(bench.settings.long_sample); });
  });
}

measurement under_program(server target, load_program run) {
  return with_client(
      std::move(target), [run = std::move(run)](workbench& bench, const tools::child_process& child,
                                                std::uint16_t port) {
        run(bench, port, bench.settings.long_sample / 10);
        return time_load(child, [&] { return run(bench, port, bench.settings.long_sample); });
      });
}

measurement under_wrk(server target) {
  return with_client(std::move(target), [](workbench& bench, const tools::child_process& child,
                                           std::uint16_t port) {
    const std::string wrk =
        bench.locate({.name = "wrk", .origin = origin::system, .version_flag_fails = true});
    const auto length = std::chrono::ceil<std::chrono::seconds>(bench.settings.long_sample);
    return time_load(child, [&] {
      const tools::child_process load({wrk, "-t1", fmt::format("-c{}", load_connections),
                                       fmt::format("-d{}", length.count()),
                                       fmt::format("http://127.0.0.1:{}/", port)});
      await_success(load, "wrk", length);
      const std::string report = load.output();
      const std::size_t count_end = report.find(" requests in ");
      if (count_end == std::string::npos || report.find("Non-2xx") != std::string::npos ||
          report.find("errors") != std::string::npos) {
        throw std::runtime_error("wrk did not get good replies: " + report);
      }
      return std::uint64_t{std::stoul(report.substr(report.rfind(' ', count_end - 1)))};
    });
  });
}

measurement under_redis_benchmark(server target) {
  return with_client(std::move(target), [](workbench& bench, const tools::child_process& child,
                                           std::uint16_t port) {
    const std::string benchmark = bench.locate({"redis-benchmark", origin::system});
    // It runs for a number of requests of each kind, and makes about a million of both in a second.
    const auto each = static_cast<std::uint64_t>(bench.settings.long_sample.count()) * 800;
    return time_load(child, [&] {
      const tools::child_process load({benchmark, "-h", "127.0.0.1", "-p", std::to_string(port),
                                       "-t", "set,get", "-r", "100000", "-P", "16", "-q", "-n",
                                       std::to_string(each)});
      await_success(load, "redis-benchmark", bench.settings.long_sample);
      return 2 * each;
    });
  });
}

measurement holding_connections(server target, std::function<traffic()> make_traffic) {
  return with_client(std::move(target), [make_traffic = std::move(make_traffic)](
                                            workbench& /*bench*/, const tools::child_process& child,
                                            std::uint16_t port) {
    // They open a group at a time, and the first group pays for what the server sets up only once.
    constexpr unsigned group = 20;
    constexpr unsigned groups = 40;
    traffic kind = make_traffic();
    kind.preparation.assign(group, kind.batches.front());
    const std::string status = fmt::format("/proc/{}/status", child.pid());
    std::deque<load_client> open;
    open.emplace_back(port, group, kind).prepare();
    const double before = bytes_in(status.c_str(), "VmRSS:");
    while (open.size() <= groups) open.emplace_back(port, group, kind).prepare();
    return figures{{"bytes", (bytes_in(status.c_str(), "VmRSS:") - before) / (group * groups)}};
  });
}

measurement in_front_of(server upstream, std::function<measurement(std::uint16_t port)> make) {
  return [upstream = std::move(upstream), make = std::move(make)](workbench& bench) {
    const std::uint16_t port = free_loopback_port();
    const tools::child_process child(upstream.command(bench, port), {.cpus = bench.cpus_after(1)});
    await_listening(child, upstream.name, port);
    return make(port)(bench);
  };
}

measurement holding_keys(server target) {
  return with_client(std::move(target), [](workbench& /*bench*/, const tools::child_process& child,
                                           std::uint16_t port) {
    constexpr std::size_t count = 1'000'000;
    const traffic kind = redis_keys(count);
    load_client(port, load_connections, kind).prepare();
    const std::string status = fmt::format("/proc/{}/status", child.pid());
    return figures{{"bytes", bytes_in(status.c_str(), "VmRSS:") / count}};
  });
}

}  // namespace weft::bench
