// Counts how often a cache line would move between the virtual cores of a simulation.
//
// It hears of accesses only in a build with `-Dtransfers=true`, where the compiler reports each
// load and store of the library to access_hooks.cpp. Caches are taken to be endless: a line moves
// when a core reads what another has written since it last looked, or writes what another has a
// copy of.
#pragma once

#include <weft/reactor/simulation.hpp>

#include <bitset>
#include <cstdint>
#include <map>
#include <unordered_map>

namespace weft::detail {

/// While one lives, it counts the accesses of the thread that made it.
class transfer_counter {
 public:
  static constexpr unsigned nobody = ~0U;

  transfer_counter();
  transfer_counter(const transfer_counter&) = delete;
  transfer_counter& operator=(const transfer_counter&) = delete;
  ~transfer_counter();

  /// Says which core makes the accesses from now on. Those of `nobody` are the simulator's own.
  static void run_as(unsigned core) noexcept;

  /// `code` is where the access was made.
  static void note(const volatile void* address, bool writes, const void* code) noexcept;

  /// Fills in the transfers and the busiest lines.
  void summarise(simulation::summary& into) const;

 private:
  /// The main host's cores, its alarm clock and the network. Any later CPU is not counted.
  static constexpr unsigned most_cpus = most_simulated_cores + 2;

  struct line {
    [[nodiscard]] std::size_t main_writers() const;

    std::bitset<most_cpus> copies;
    std::map<unsigned, std::uint64_t> writes_by_core;
    std::uint64_t transfers = 0;
    std::uint64_t writes = 0;
    const void* written_at = nullptr;
    bool per_thread = false;  // Real cores each have their own, but virtual ones share a thread.
  };

  std::unordered_map<std::uintptr_t, line> lines_;
};

}  // namespace weft::detail
