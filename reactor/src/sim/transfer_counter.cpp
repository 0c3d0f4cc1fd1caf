#include "reactor/src/sim/transfer_counter.hpp"

#include <weft/core/detail/core_base.hpp>
#include <weft/core/detail/spin_lock.hpp>
#include "core/src/observe/symbols.hpp"

#include <cxxabi.h>
#include <algorithm>
#include <cerrno>
#include <functional>
#include <vector>

namespace weft::detail {
namespace {

thread_local transfer_counter* counting = nullptr;
thread_local unsigned accessing_core = transfer_counter::nobody;

std::uintptr_t line_of(const volatile void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) / cache_line;
}

}  // namespace

transfer_counter::transfer_counter() {
  lines_[line_of(&errno)].per_thread = true;
  lines_[line_of(static_cast<const void*>(&weft_thread_core))].per_thread = true;
  lines_[line_of(abi::__cxa_get_globals())].per_thread = true;
  counting = this;
}

transfer_counter::~transfer_counter() {
  counting = nullptr;
  accessing_core = nobody;
}

void transfer_counter::run_as(unsigned core) noexcept {
  accessing_core = core;
}

void transfer_counter::note(const volatile void* address, bool writes, const void* code) noexcept {
  const unsigned core = accessing_core;
  if (core >= most_cpus || counting == nullptr) return;
  accessing_core = nobody;  // The linker may have picked instrumented copies of what this calls.
  if (line& used = counting->lines_[line_of(address)]; !used.per_thread) {
    if (writes) {
      if (used.copies.reset(core).any()) {
        ++used.transfers;
        used.written_at = code;
      }
      used.copies.reset();
      ++used.writes_by_core[core];
      ++used.writes;
    } else if (!used.copies.test(core) && used.writes > 0) {
      ++used.transfers;
    }
    if (writes && used.written_at == nullptr) used.written_at = code;
    used.copies.set(core);
  }
  accessing_core = core;
}

std::size_t transfer_counter::line::main_writers() const {
  std::vector<std::uint64_t> shares;
  shares.reserve(writes_by_core.size());
  for (const auto& [core, count] : writes_by_core) shares.push_back(count);
  std::ranges::sort(shares, std::greater());
  std::size_t count = 0;
  for (std::uint64_t covered = 0; 10 * covered < 9 * writes; ++count) covered += shares[count];
  return count;
}

void transfer_counter::summarise(simulation::summary& into) const {
  constexpr std::size_t most_listed = 20;
  std::vector<const line*> moved;
  for (const auto& [address, each] : lines_) {
    into.transfers += each.transfers;
    if (each.transfers > 0) moved.push_back(&each);
  }
  if (moved.empty()) return;
  std::ranges::sort(moved, std::greater(), &line::transfers);
  moved.resize(std::min(moved.size(), most_listed));
  symbols names;
  for (const line* each : moved) {
    into.busiest_lines.push_back({each->transfers, each->writes, each->main_writers(),
                                  names.describe_frame(each->written_at)});
  }
}

}  // namespace weft::detail
