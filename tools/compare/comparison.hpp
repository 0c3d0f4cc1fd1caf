// Runs every load against every mode.
#pragma once

#include "results.hpp"

#include <filesystem>

namespace weft::compare {

/// Starts `server_program` once per mode, and shows progress on standard error.
results run_comparison(const experiment& settings, const std::filesystem::path& server_program);

}  // namespace weft::compare
