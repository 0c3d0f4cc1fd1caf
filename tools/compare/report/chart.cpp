#include "compare/report/chart.hpp"

#include "compare/report/spelling.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <cmath>
#include <limits>

namespace weft::compare {
namespace {

constexpr double width = 380;
constexpr double height = 270;
constexpr double left = 54;
constexpr double right = width - 18;
constexpr double top = 56;
constexpr double bottom = height - 42;

/// The style of one series. Pens differ in lightness and dashes as well as in colour, for print and
/// for colour-blind readers.
struct pen {
  const char* colour;
  const char* dashes;
};

pen pen_for(std::string_view mode) {
  if (mode == "queue") return {"#d98200", "6 3"};
  if (mode == "on") return {"#0061b0", "none"};
  return {"#5f6368", "2 3"};
}

struct axis {
  double low = 0;
  double high = 1;
  std::vector<chart::mark> marks;

  [[nodiscard]] double share(double value) const { return (value - low) / (high - low); }
};

std::string spell_briefly(double value) {
  if (value >= 1e6) return spell_number(value / 1e6) + 'M';
  return value >= 1e4 ? spell_number(value / 1e3) + 'k' : spell_number(value);
}

axis linear_axis(double highest, bool whole_numbers) {
  if (highest <= 0) highest = 1;
  double step = std::pow(10, std::floor(std::log10(highest / 5)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (highest / step > 5) step *= factor;
  }
  if (whole_numbers) step = std::max(step, 1.0);
  axis made{0, std::ceil(highest / step) * step, {}};
  for (int index = 0; index * step < made.high + step / 2; ++index) {
    made.marks.push_back({index * step, spell_briefly(index * step)});
  }
  return made;
}

/// Returns a logarithmic axis whose ends are powers of ten.
axis latency_axis(double lowest, double highest) {
  axis made{std::floor(std::log10(lowest)), std::ceil(std::log10(highest) + 1e-9), {}};
  for (auto power = static_cast<int>(made.low); power <= made.high; ++power) {
    made.marks.push_back({static_cast<double>(power), spell_time(std::pow(10, power))});
  }
  return made;
}

class drawing {
 public:
  explicit drawing(const chart& content) : content_(content) {
    double farthest = 0;
    double lowest = std::numeric_limits<double>::max();
    double highest = content.latencies ? 1 : 0;
    const auto include = [&](double low, double high) {
      lowest = std::min(lowest, std::max(low, 1.0));
      highest = std::max(highest, high);
    };
    for (const chart::mark& level : content.levels) include(level.at, level.at);
    for (const chart::series& each : content.all) {
      for (const chart::point& point : each.points) {
        farthest = std::max(farthest, point.x);
        include(point.y.lowest, point.y.highest);
      }
    }
    y_ = content.latencies ? latency_axis(std::min(lowest, highest), highest)
                           : linear_axis(highest, false);
    x_ = content.x_marks.empty() ? linear_axis(farthest, true)
                                 : axis{0, content.x_marks.back().at, content.x_marks};
    if (content.bars) x_ = {-0.5, farthest + 0.5, content.x_marks};
  }

  std::string draw() {
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#202124"><title>{2}</title><rect width="{0}" height="{1}" fill="#fff"/>)",
        width, height, markup_text(content_.title));
    text(8, 18, "start", content_.title, R"( font-size="14" font-weight="600")");
    text(right, 39, "end", content_.stamp, R"( fill="#b3261e" font-weight="600")");
    frame();
    for (std::size_t index = 0; index < content_.all.size(); ++index) {
      legend(index);
      if (content_.bars) {
        bars(index);
      } else {
        curve(content_.all[index]);
      }
    }
    return svg_ + "</svg>\n";
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    svg_ += fmt::format(format, std::forward<Args>(args)...);
  }

  void text(double x, double y, std::string_view anchor, std::string_view words,
            std::string_view style = {}) {
    if (words.empty()) return;
    add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor, style,
        markup_text(words));
  }

  void across(double y, const char* colour, const char* dashes) {
    add(R"(<path d="M{} {:.1f}H{}" stroke="{}" stroke-dasharray="{}"/>)", left, y, right, colour,
        dashes);
  }

  [[nodiscard]] double x_of(double value) const { return left + x_.share(value) * (right - left); }
  [[nodiscard]] double y_of_mark(double at) const { return bottom - y_.share(at) * (bottom - top); }
  [[nodiscard]] double y_of(double value) const {
    return y_of_mark(content_.latencies ? std::log10(std::max(value, 1.0)) : value);
  }

  void frame() {
    for (const chart::mark& each : y_.marks) {
      across(y_of_mark(each.at), "#dadce0", "none");
      text(left - 6, y_of_mark(each.at) + 4, "end", each.label);
    }
    for (const chart::mark& each : x_.marks) text(x_of(each.at), bottom + 16, "middle", each.label);
    text((left + right) / 2, height - 8, "middle", content_.x_label, R"( fill="#5f6368")");
    for (const chart::mark& each : content_.levels) {
      across(y_of(each.at), "#b3261e", "4 4");
      text(left + 4, y_of(each.at) - 4, "start", each.label, R"( fill="#b3261e")");
    }
  }

  void legend(std::size_t index) {
    const std::string& name = content_.all[index].name;
    const double x = 8 + 76 * static_cast<double>(index);
    add(R"(<path d="M{} 35h22" stroke="{}" stroke-width="{}" stroke-dasharray="{}"/>)", x,
        pen_for(name).colour, content_.bars ? 10 : 2,
        content_.bars ? "none" : pen_for(name).dashes);
    text(x + 27, 39, "start", name);
  }

  void range(double x, const tools::spread& y, const char* colour) {
    if (y.highest == y.lowest) return;
    add(R"(<path d="M{:.1f} {:.1f}h6m-3 0V{:.1f}m-3 0h6" stroke="{}" fill="none"/>)", x - 3,
        y_of(y.lowest), y_of(y.highest), colour);
  }

  void curve(const chart::series& line) {
    const pen style = pen_for(line.name);
    add(R"(<polyline fill="none" stroke="{}" stroke-width="2" stroke-dasharray="{}" points=")",
        style.colour, style.dashes);
    for (const chart::point& each : line.points)
      add("{:.1f},{:.1f} ", x_of(each.x), y_of(each.y.median));
    add(R"("/>)");
    constexpr std::size_t most_dots = 40;
    if (line.points.size() > most_dots) return;
    for (const chart::point& each : line.points) {
      range(x_of(each.x), each.y, style.colour);
      add(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", x_of(each.x),
          y_of(each.y.median), style.colour);
    }
  }

  void bars(std::size_t index) {
    const chart::series& group = content_.all[index];
    const auto count = static_cast<double>(content_.all.size());
    const double step = std::min((x_of(1) - x_of(0)) * 0.8 / count, 56.0);
    for (const chart::point& each : group.points) {
      const double middle = x_of(each.x) + (static_cast<double>(index) - (count - 1) / 2) * step;
      add(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)",
          middle - step * 0.45, y_of(each.y.median), step * 0.9, bottom - y_of(each.y.median),
          pen_for(group.name).colour);
      range(middle, each.y, "#000");
      if (step > 30) text(middle, y_of(each.y.highest) - 4, "middle", spell_briefly(each.y.median));
    }
  }

  const chart& content_;
  axis x_;
  axis y_;
  std::string svg_;
};

}  // namespace

std::string to_svg(const chart& content) {
  return drawing(content).draw();
}

std::string markup_text(std::string_view text) {
  std::string safe = boost::replace_all_copy(std::string(text), "&", "&amp;");
  boost::replace_all(safe, "<", "&lt;");
  boost::replace_all(safe, ">", "&gt;");
  boost::replace_all(safe, "\"", "&quot;");
  return safe;
}

}  // namespace weft::compare
