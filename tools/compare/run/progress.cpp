#include "compare/run/progress.hpp"

#include "common/interruption.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>
#include <cstdio>

namespace weft::compare {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

progress::progress(double total, bool visible) noexcept
    : total_(total), visible_(visible), on_terminal_(visible && ::isatty(STDERR_FILENO) == 1) {}

progress::~progress() {
  if (on_terminal_) static_cast<void>(std::fputs(erase_line, stderr));
}

duration progress::left(double more) const noexcept {
  if (total_ <= 0) return {};
  // The pace is worked out as if a twentieth of the work had already gone as expected, so that the
  // first few steps do not sway the estimate.
  const std::chrono::duration<double> assumed(total_ / 20);
  const auto pace = (elapsed() + assumed) / (done_ + assumed.count());
  return std::chrono::duration_cast<duration>(pace * (std::max(total_ - done_, 0.0) + more));
}

void progress::show(std::string_view step) const {
  tools::throw_if_interrupted();
  if (!visible_) return;
  fmt::print(stderr, "{}[{:3.0f}%, {:3} s left] {}{}", on_terminal_ ? erase_line : "",
             std::min(100 * done_ / total_, 100.0),
             std::chrono::ceil<std::chrono::seconds>(left()).count(), step,
             on_terminal_ ? "" : "\n");
}

}  // namespace weft::compare
