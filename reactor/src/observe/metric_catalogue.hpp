// The process's list of the metrics that programs and the HTTP server have made, and the rules for
// their names. One mutex guards it. All that adds to it throws `std::invalid_argument` for a name
// that Prometheus would refuse or that is taken.
#pragma once

#include <weft/reactor/metrics.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weft::metrics::detail::catalogue {

/// Throws `std::invalid_argument` with the metric's name and `rule`, unless `condition` holds.
void require(const heading& about, bool condition, std::string_view rule);

void check_label_names(const heading& about, std::vector<std::string> names);

/// The labels as they stand between the braces of the text format.
std::string spell_labels(labels tags);

/// A family has its name to itself from `reserve` until `release`, which must follow the end of its
/// members.
void reserve(const heading& about);
void release(const std::string& name) noexcept;

void add(const heading& about, const std::string& tags, const series& metric, bool in_family);
void remove(const std::string& name, const std::string& tags) noexcept;

/// Appends every metric that exists to `text`.
void describe(std::string& text);

}  // namespace weft::metrics::detail::catalogue
