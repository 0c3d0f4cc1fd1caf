// This finds the atomic operations in the text of the checked headers. Reading the text gives each
// one a name that survives a change of line numbers, and exposes any that no scenario runs.
#pragma once

#include <array>
#include <atomic>
#include <fstream>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weak_memory {

/// A failed compare-and-swap has an ordering of its own, so it counts as a separate call site.
enum class access { load, store, update, failed_update };

struct call_site {
  std::string_view file;
  unsigned line = 0;
  access kind = access::load;
  std::string call;  ///< An example is "head_.load".

  // The rest is filled in as the scenarios run.
  const char* signature = "";
  std::memory_order order = std::memory_order_relaxed;
  unsigned reached_by = 0;  ///< This has one bit for each scenario.

  /// An example is "steal_queue size: head_.load".
  [[nodiscard]] std::string name() const {
    std::string_view header = file.substr(file.rfind('/') + 1);
    header = header.substr(0, header.find('.'));
    std::string_view function = signature;
    function = function.substr(0, function.find('('));
    function = function.substr(function.rfind(':') + 1);
    return std::string(header) + " " + std::string(function) + ": " + call;
  }
};

/// The path is relative to the root of the project, which must be the working directory.
inline void find_call_sites(std::string_view file, std::vector<call_site>& sites) {
  struct operation {
    std::string_view prefix;
    access kind;
  };
  constexpr std::array<operation, 5> operations{{{".load(", access::load},
                                                 {".store(", access::store},
                                                 {".exchange(", access::update},
                                                 {".fetch_", access::update},
                                                 {".compare_exchange_", access::update}}};
  std::ifstream source{std::string(file)};
  if (!source) throw std::runtime_error("cannot read " + std::string(file));
  std::string text;
  for (unsigned line = 1; std::getline(source, text); ++line) {
    text = text.substr(0, text.find("//"));
    for (const auto& [prefix, kind] : operations) {
      for (auto dot = text.find(prefix); dot != std::string::npos;
           dot = text.find(prefix, dot + 1)) {
        const auto start = text.find_last_of(" (!", dot) + 1;
        const std::string call = text.substr(start, text.find('(', dot) - start);
        sites.push_back({file, line, kind, call});
        if (prefix == ".compare_exchange_") {
          sites.push_back({file, line, access::failed_update, "failed " + call});
        }
      }
    }
  }
}

/// This is what the program and the atomics tell each other about the run in progress.
struct experiment {
  std::vector<call_site> sites;
  unsigned scenario_bit = 0;
  const call_site* weakened = nullptr;
  std::memory_order weakened_to = std::memory_order_relaxed;

  /// Returns null if the text has no such operation. It allocates nothing, because Relacy would
  /// report that memory as a leak of the scenario.
  call_site* find(access kind, const std::source_location& where) noexcept {
    for (call_site& site : sites) {
      if (site.line == where.line() && site.kind == kind &&
          std::string_view(where.file_name()).ends_with(site.file)) {
        return &site;
      }
    }
    return nullptr;
  }
};

inline experiment current;

}  // namespace weak_memory
