#include "kv/storage/copies.hpp"

#include <weft/fs/append_log.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace weft::kv {

void back_up(const std::filesystem::path& folder, const std::filesystem::path& destination) {
  const fs::backup_report copied = fs::append_log::back_up(folder, destination).value();
  fmt::print("copied {} bytes from {} to {}\n", copied.bytes, folder.native(),
             destination.native());
}

bool salvage(const std::filesystem::path& folder, const std::filesystem::path& destination) {
  const auto saved = fs::append_log::salvage(folder, destination);
  if (saved.error() == std::errc::device_or_resource_busy) {
    throw std::runtime_error(fmt::format(
        "{} is in use by another process: stop it first, or use --back-up-to", folder.native()));
  }
  for (const auto& loss : saved.value().losses) fmt::print("lost: {}\n", loss.message());
  fmt::print("saved {} bytes of writes to {}{}\n", saved->bytes, destination.native(),
             saved->losses.empty()
                 ? ", and found nothing lost"
                 : ". Some keys may be missing, have older values, or be back after being deleted");
  return saved->losses.empty();
}

}  // namespace weft::kv
