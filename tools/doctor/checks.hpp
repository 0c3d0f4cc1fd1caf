// What weft-doctor looks at.
#pragma once

#include <weft/reactor/config.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace weft::doctor {

enum class verdict : std::uint8_t {
  fine,
  warning,  ///< weft runs, but slower or with less room than it could have.
  fatal,    ///< weft cannot run as asked.
};

struct finding {
  doctor::verdict verdict;
  std::string subject;
  std::string observation;
  std::string remedy{};  ///< Empty if all is fine.
};

/// Examines this process, as a stand-in for a program that is started in the same way.
std::vector<finding> examine(config settings);

}  // namespace weft::doctor
