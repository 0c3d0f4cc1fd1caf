#include "kv/keys/key.hpp"

#include <sodium.h>

#include <array>
#include <bit>

namespace weft::kv {

key_position position_of(std::string_view name) noexcept {
  static const auto secret = [] {
    std::array<unsigned char, crypto_shorthash_KEYBYTES> random{};
    ::crypto_shorthash_keygen(random.data());
    return random;
  }();
  std::array<unsigned char, crypto_shorthash_BYTES> hash{};
  ::crypto_shorthash(hash.data(), reinterpret_cast<const unsigned char*>(name.data()), name.size(),
                     secret.data());
  return std::bit_cast<std::uint64_t>(hash) >> std::countl_zero(start_of(partition_count) - 1);
}

}  // namespace weft::kv
