// A report as text for the terminal, and as a page.
#include "compare/report/report.hpp"

#include <fmt/format.h>

namespace weft::compare {
namespace {

std::string element(std::string_view tag, std::string_view text, std::string_view attributes = {}) {
  return fmt::format("<{0}{2}>{1}</{0}>", tag, markup_text(text), attributes);
}

std::string to_html(const table& content) {
  std::string html = "<div class=\"scroll\" tabindex=\"0\"><table>\n";
  for (const auto& row : content.rows) {
    html += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      html += element(&row == content.rows.data() ? "th" : "td", row[column],
                      column < content.text_columns ? " class=\"text\"" : "");
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

constexpr const char* page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #202124; background: #fff; max-width: 74rem;
       margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .3rem; padding-top: 1rem; border-top: 1px solid #dadce0 }
p { margin: .3rem 0 }
.verdict { font-size: 1.15rem; background: #eef4fb; border-left: 4px solid #0061b0;
           padding: .8rem 1rem; margin-bottom: 1rem }
.note { font-size: .875rem; color: #5f6368 }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr));
          gap: .5rem 1rem; margin: 1rem 0 }
svg { width: 100%; height: auto; break-inside: avoid }
.scroll { overflow-x: auto; margin: .8rem 0 }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums;
        white-space: nowrap }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #dadce0 }
.text { text-align: left }
</style>
)";

}  // namespace

std::string to_text(const report& content) {
  std::string text;
  for (const std::string& line : content.notes) text += line + '\n';
  for (const section& each : content.sections) {
    text += fmt::format("\n{}\n", each.title);
    for (const table& figures : each.tables)
      text += tools::text_table(figures.rows, figures.text_columns);
    if (!each.verdict.empty()) text += fmt::format("  {}\n", each.verdict);
  }
  // The verdict comes last, because the end of the output is what stays on the screen.
  return content.verdict.empty() ? text : fmt::format("{}\n{}\n", text, content.verdict);
}

std::string to_html(const report& content) {
  std::string html = fmt::format("{}{}\n{}\n", page_head, element("title", content.title),
                                 element("h1", content.title));
  if (!content.verdict.empty()) html += element("p", content.verdict, " class=\"verdict\"") + '\n';
  for (const std::string& line : content.notes)
    html += element("p", line, " class=\"note\"") + '\n';
  for (const section& each : content.sections) {
    html += element("h2", each.title) + '\n';
    if (!each.verdict.empty()) html += element("p", each.verdict) + '\n';
    html += "<div class=\"charts\">\n";
    for (const chart& picture : each.charts) html += to_svg(picture);
    html += "</div>\n";
    for (const table& figures : each.tables) html += to_html(figures);
  }
  return html + "</html>\n";
}

}  // namespace weft::compare
