// The process's list of the metrics that programs and the HTTP server have made, and the rules for
// their names. One mutex guards it. All that adds to it throws `std::invalid_argument` for a name
// that Prometheus would refuse or that is taken.
//
// What a program on a simulated host makes is in a *scope* of its own, since another host may run
// the same program. What outlives that program, such as a static metric, is then seen by all.
#pragma once

#include <weft/reactor/metrics.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {
class cluster;
}  // namespace weft::detail

namespace weft::metrics::detail::catalogue {

/// Throws `std::invalid_argument` with the metric's name and `rule`, unless `condition` holds.
void require(const heading& about, bool condition, std::string_view rule);

void check_label_names(const heading& about, std::vector<std::string> names);

/// The labels as they stand between the braces of the text format.
std::string spell_labels(labels tags);

/// A family has its name to itself from `reserve` until `release`, which must follow the end of its
/// members.
void reserve(heading& about);
void release(const heading& about) noexcept;

/// Returns the metric's scope.
std::uint64_t add(const heading& about, const std::string& tags, const series& metric,
                  bool in_family);
void remove(std::uint64_t scope, const std::string& name, const std::string& tags) noexcept;

/// A simulated runtime's scope has the number of its cluster.
void open_scope(std::uint64_t scope);
void close_scope(std::uint64_t scope) noexcept;

/// Appends every metric that exists for that runtime to `text`.
void describe(const weft::detail::cluster& cores, std::string& text);

}  // namespace weft::metrics::detail::catalogue
