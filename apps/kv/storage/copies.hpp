// The operator's commands that copy a data folder. Each says what it did on standard output, and
// throws, with a message for the operator, if it cannot.
#pragma once

#include <filesystem>

namespace weft::kv {

void back_up(const std::filesystem::path& folder, const std::filesystem::path& destination);

/// False if anything was lost.
bool salvage(const std::filesystem::path& folder, const std::filesystem::path& destination);

}  // namespace weft::kv
