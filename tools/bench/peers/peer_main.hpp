// The command line of a measuring peer: `PROGRAM WORK MILLISECONDS`, or `PROGRAM --version`.
#pragma once

#include "bench/timing.hpp"

#include <fmt/format.h>
#include <boost/version.hpp>

#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::bench {

using peer_works = std::map<std::string, void (*)(stopwatch::duration)>;

inline int peer_main(int argc, char** argv, const peer_works& works) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() == 1 && words[0] == "--version") {
      fmt::print("Boost {}.{}\n", BOOST_VERSION / 100'000, BOOST_VERSION / 100 % 1000);
    } else if (words.size() == 2 && works.contains(words[0])) {
      works.at(words[0])(std::chrono::milliseconds(std::stoul(words[1])));
    } else {
      throw std::invalid_argument("expected WORK MILLISECONDS, or --version");
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace weft::bench
