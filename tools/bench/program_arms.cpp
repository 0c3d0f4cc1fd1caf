#include "program_arms.hpp"

#include "common/interruption.hpp"
#include "proc_files.hpp"
#include "supervision.hpp"
#include "work.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

namespace weft::bench {
namespace {

constexpr program this_program{"weft-bench"};

figures figures_from(std::vector<std::string> command, std::string_view name,
                     std::vector<unsigned> cpus, duration length) {
  const tools::child_process child(std::move(command), {.cpus = std::move(cpus)});
  await_success(child, name, length);
  figures found;
  std::istringstream lines(child.output());
  for (std::string figure; lines >> figure;) {
    if (!(lines >> found[figure])) {
      throw std::runtime_error(fmt::format("{} printed no number after \"{}\"", name, figure));
    }
  }
  if (found.empty()) throw std::runtime_error(fmt::format("{} printed no figures", name));
  return found;
}

figures run_work(workbench& bench, unsigned cores, steal_mode steal,
                 std::chrono::milliseconds length, const std::vector<std::string>& options) {
  std::vector<std::string> command = bench.weft_command(this_program, cores, steal);
  command.push_back(fmt::format("--milliseconds={}", length.count()));
  command.insert(command.end(), options.begin(), options.end());
  return figures_from(std::move(command), this_program.name, bench.cpus(cores), length);
}

/// Written in full, with bytes that do not compress: reading a hole would not reach the disk.
std::filesystem::path file_to_read(workbench& bench) {
  constexpr int mebibytes = 256;
  std::filesystem::path path = bench.scratch_folder() / "reads";
  if (std::filesystem::exists(path)) return path;
  const descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  constexpr std::size_t mebibyte = std::size_t{1} << 20;
  std::vector<std::uint64_t> piece(mebibyte / sizeof(std::uint64_t));
  std::mt19937_64 random;
  bool written = true;
  for (int each = 0; written && each < mebibytes; ++each) {
    tools::throw_if_interrupted();
    std::ranges::generate(piece, std::ref(random));
    written = ::write(file.get(), piece.data(), mebibyte) == ssize_t{mebibyte};
  }
  if (!written || ::fsync(file.get()) != 0) {
    std::filesystem::remove(path);
    throw std::runtime_error(fmt::format("cannot write {} MiB to {}", mebibytes, path.string()));
  }
  // Or the first arm would have to get past the cached pages, which fio drops for itself.
  ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  return path;
}

}  // namespace

measurement pinned_work(const std::string& work, unsigned cores) {
  return [=](workbench& bench) {
    return run_work(bench, cores, steal_mode::off, bench.settings.short_sample, {"--work", work});
  };
}

measurement mobile_work(const std::string& work) {
  return [=](workbench& bench) {
    return run_work(bench, 2, steal_mode::on, bench.settings.short_sample,
                    {"--work", work, "--mobile"});
  };
}

measurement long_mobile_work(const std::string& work, steal_mode steal) {
  return [=](workbench& bench) {
    return run_work(bench, 2, steal, bench.settings.long_sample, {"--work", work, "--mobile"});
  };
}

measurement file_work(const std::string& work) {
  return [=](workbench& bench) {
    return run_work(bench, 1, steal_mode::off, bench.settings.long_sample,
                    {"--work", work, "--file", file_to_read(bench)});
  };
}

measurement peer_work(const program& peer, const std::string& work, unsigned cpus) {
  return [=](workbench& bench) {
    const std::chrono::milliseconds length = bench.settings.short_sample;
    return figures_from({bench.locate(peer), work, std::to_string(length.count())}, peer.name,
                        bench.cpus(cpus), length);
  };
}

measurement needing_memory(unsigned gibibytes, measurement inner) {
  return [gibibytes, inner = std::move(inner)](workbench& bench) {
    double spare = bytes_in("/proc/meminfo", "MemAvailable:");
    if (double limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
      spare = std::min(spare, limit);
    }
    if (spare / (1 << 30) < gibibytes) {
      throw unavailable(fmt::format("this needs {} GiB of free memory", gibibytes));
    }
    return inner(bench);
  };
}

figures fio_reads(workbench& bench) {
  const std::string fio = bench.locate({"fio", origin::system});
  const std::chrono::milliseconds length = bench.settings.long_sample;
  const tools::child_process child(
      {fio, "--output-format=json", "--readonly", "--name=reads", "--thread",
       "--filename=" + file_to_read(bench).string(), "--ioengine=io_uring", "--direct=1",
       "--rw=randread", "--norandommap", "--randrepeat=0", "--gtod_reduce=1",
       fmt::format("--bs={}", read_size), fmt::format("--iodepth={}", read_depth),
       fmt::format("--iodepth_batch_submit={}", read_depth),
       fmt::format("--iodepth_batch_complete_max={}", read_depth), "--time_based",
       fmt::format("--ramp_time={}ms", length.count() / 10),
       fmt::format("--runtime={}ms", length.count())},
      {.cpus = bench.cpus(1)});
  await_success(child, "fio", length);
  const auto report = nlohmann::json::parse(child.output());
  return {{"reads_per_s", report.at("jobs").at(0).at("read").at("iops").get<double>()}};
}

}  // namespace weft::bench
