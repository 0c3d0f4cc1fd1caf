#include "group_work.hpp"

#include <weft/weft.hpp>
#include "common/statistics.hpp"
#include "timing.hpp"

#include <atomic>
#include <cmath>
#include <random>

namespace weft::bench {
namespace {

constexpr std::size_t piece_size = std::size_t{4} << 20;
constexpr std::size_t pieces_at_once = 4;

/// Copies the file over and over, a few large pieces at a time, and syncs each copy.
void keep_copying(const fs::file& source, const fs::file& target,
                  std::span<fs::aligned_buffer> buffers, std::atomic<std::uint64_t>& copied) {
  const std::uint64_t size = source.status().value().size;
  while (check_cancelled()) {
    parallel_for(buffers.size(), [&](std::size_t own) {
      const std::span<char> piece = buffers[own].span();
      for (std::uint64_t at = own * piece_size; at < size; at += buffers.size() * piece_size) {
        const std::size_t count = source.read_at(at, piece).value();
        target.write_at(at, {piece.data(), count}).value();
        copied += count;
      }
    }).value();
    target.sync().value();
  }
}

fs::file unnamed_beside(const std::filesystem::path& path) {
  const std::string name = path.string() + ".scratch";
  fs::file made = fs::file::open(name, fs::mode::create_new).value();
  fs::remove(name).value();
  return made;
}

void use_disk(const work_order& order, std::optional<scheduling_group> copier) {
  if (order.file.empty()) throw std::invalid_argument("this work needs --file");
  const fs::file source = fs::file::open(order.file, {.direct = true}).value();
  const std::uint64_t blocks = source.status().value().size / read_size;
  if (blocks == 0) throw std::invalid_argument("the file is smaller than one read");
  const fs::file target = unnamed_beside(order.file);
  fs::file journal = unnamed_beside(order.file);
  std::atomic<std::uint64_t> copied{0};
  std::vector<fs::aligned_buffer> buffers;
  while (buffers.size() < pieces_at_once) buffers.emplace_back(piece_size);
  task<> copying;
  if (copier)
    copying = spawn({.group = copier}, [&] { keep_copying(source, target, buffers, copied); });

  // Each is timed from when it was due, so a long delay counts for all that it has held up.
  constexpr duration period = std::chrono::milliseconds(2);
  const time_point start = now();
  const auto p99_of = [&](const auto& operation) {
    std::vector<double> taken;
    for (time_point due = start; due < start + order.length; due += period) {
      sleep_until(due).value();
      operation();
      taken.push_back(tools::in_microseconds(now() - due));
    }
    return tools::percentile(taken, 0.99);
  };
  fs::aligned_buffer block(read_size);
  std::mt19937_64 random;
  const auto read = [&] { source.read_at(random() % blocks * read_size, block.span()).value(); };
  const auto sync = [&] {
    journal.write("a record\n").value();
    journal.sync_data().value();
  };
  const auto [reads, syncs] = wait_all([&] { return p99_of(read); }, [&] { return p99_of(sync); });
  print_figure("read_p99_us", reads);
  print_figure("sync_p99_us", syncs);
  print_figure("copied_mb_per_s",
               static_cast<double>(copied) / tools::in_microseconds(now() - start));
}

}  // namespace

void divide_by_shares(const work_order& order) {
  const std::array groups{scheduling_group("small", {.shares = 100}),
                          scheduling_group("large", {.shares = 300})};
  std::array<std::atomic<long>, 2> steps{};
  task_set fibers;
  for (unsigned each = 0; each < 4 * core_count(); ++each) {
    const unsigned kind = each / core_count() / 2;
    // With stealing, they all begin on this core.
    const unsigned core =
        current_steal_mode() == steal_mode::off ? each % core_count() : this_core();
    fibers.spawn({.mobility = mobile, .core = core, .group = groups.at(kind)},
                 [&done = steps.at(kind)] {
                   for (; check_cancelled(); maybe_yield()) {
                     burn(std::chrono::microseconds(5));
                     ++done;
                   }
                 });
  }
  sleep_for(order.length / 10).value();
  for (std::atomic<long>& each : steps) each = 0;
  sleep_for(order.length).value();
  const double found = static_cast<double>(steps[1]) / static_cast<double>(steps[0]);
  print_figure("ratio", found);
  print_figure("error", std::abs(found * groups[0].shares() / groups[1].shares() - 1));
}

void use_disk_alone(const work_order& order) {
  use_disk(order, std::nullopt);
}

void use_disk_beside_copy(const work_order& order) {
  use_disk(order, default_group);
}

void use_disk_beside_background_copy(const work_order& order) {
  use_disk(order, background_group);
}

}  // namespace weft::bench
