// Which shard a key belongs to.
#pragma once

#include <weft/core/detail/require.hpp>
#include <weft/core/this_fiber.hpp>

#include <concepts>
#include <cstdint>
#include <string_view>

namespace weft {

/// A hash that is the same in every run and build, on every machine. It has no secret seed, so it
/// is no defence against keys that an attacker chooses.
constexpr std::uint64_t stable_hash(std::integral auto key) noexcept {
  // SplitMix64's finaliser: every bit of the key reaches the high bits, which pick the shard.
  auto bits = static_cast<std::uint64_t>(key) + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr std::uint64_t stable_hash(std::string_view key) noexcept {
  std::uint64_t fnv1a = 0xcbf29ce484222325;
  for (const char byte : key) fnv1a = (fnv1a ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return stable_hash(fnv1a);
}

/// The shard of a string or an integer, out of `shards`.
template <class Key>
constexpr unsigned shard_of(const Key& key, unsigned shards) noexcept {
  return static_cast<unsigned>((stable_hash(key) >> 32) * shards >> 32);
}

/// The shard of `key`, with one shard for each core of the caller's runtime.
template <class Key>
unsigned shard_of(const Key& key) noexcept {
  return shard_of(key, detail::require_core("shard_of()"));
}

}  // namespace weft
