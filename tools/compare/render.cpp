// A report as text for the terminal, and as a page.
#include "report.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>

namespace weft::compare {
namespace {

std::string to_text(const table& content) {
  std::vector<std::size_t> widths(content.rows.front().size());
  for (const auto& row : content.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text = fmt::format("\n{}\n", content.title);
  for (const auto& row : content.rows) {
    std::string line = fmt::format("  {:<{}}", row[0], widths[0]);
    for (std::size_t column = 1; column < row.size(); ++column) {
      line += fmt::format("  {:>{}}", row[column], widths[column]);
    }
    text += boost::trim_right_copy(line) + '\n';
  }
  return content.verdict.empty() ? text : fmt::format("{}  {}\n", text, content.verdict);
}

std::string element(std::string_view tag, std::string text) {
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "<", "&lt;");
  return fmt::format("<{0}>{1}</{0}>", tag, text);
}

std::string to_html(const table& content) {
  std::string html = element("h2", content.title) + "\n<div><table>\n";
  for (const auto& row : content.rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += element(&row == content.rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  html += "</table></div>\n";
  return content.verdict.empty() ? html : html + element("p", content.verdict) + '\n';
}

}  // namespace

std::string to_text(const report& content) {
  std::string text;
  for (const std::string& line : content.preamble) text += line + '\n';
  for (const table& each : content.tables) text += to_text(each);
  return text;
}

std::string to_html(const report& content) {
  std::string html = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>weft-compare</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin-top: 2rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #ccc }
tr > :first-child { text-align: left }
</style>
<h1>Stealing off and on</h1>
)";
  for (const std::string& line : content.preamble) html += element("p", line) + '\n';
  for (const table& each : content.tables) html += to_html(each);
  return html + "</html>\n";
}

}  // namespace weft::compare
