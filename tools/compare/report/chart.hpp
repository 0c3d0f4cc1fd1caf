// Charts as SVG that needs no script, font or style sheet.
#pragma once

#include "common/statistics.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace weft::compare {

struct chart {
  struct point {
    /// In a bar chart, this is the index of the group.
    double x = 0;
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
  /// If set, the values are times in µs and the y axis is logarithmic. Otherwise it is linear from
  /// zero.
  bool latencies = false;
  bool bars = false;
  /// The labelled places on the x axis. If there are none, round numbers are chosen.
  std::vector<mark> x_marks{};
  /// Values at which a dashed horizontal line is drawn.
  std::vector<mark> levels{};
  std::vector<series> all{};
  /// A note that is printed in the corner of the chart.
  std::string stamp{};
};

std::string to_svg(const chart& content);

/// Escapes `text` for use between tags or in a quoted attribute.
std::string markup_text(std::string_view text);

}  // namespace weft::compare
