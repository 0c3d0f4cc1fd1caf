// Charts as SVG that needs no script, font or style sheet.
#pragma once

#include "common/statistics.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

struct chart {
  struct point {
    double x = 0;  ///< For bars, the index of the group.
    tools::spread y;
  };

  struct series {
    std::string name;
    std::vector<point> points;
  };

  struct mark {
    double at;
    std::string label;
  };

  std::string title;
  std::string x_label{};
  /// Times in µs, on a logarithmic axis. Otherwise the axis is linear from zero.
  bool latencies = false;
  bool bars = false;
  /// If empty, round numbers are chosen.
  std::vector<mark> x_marks{};
  /// Dashed lines across.
  std::vector<mark> levels{};
  std::vector<series> all{};
  /// In the corner.
  std::string stamp{};
};

std::string to_svg(const chart& content);

/// Text, made safe between tags and in quotes.
std::string markup_text(std::string_view text);

}  // namespace weft::compare
