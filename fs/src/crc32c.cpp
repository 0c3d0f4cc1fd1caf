#include <weft/fs/detail/crc32c.hpp>

#include "fs/src/little_endian.hpp"

#include <boost/crc.hpp>

#if defined(__x86_64__)
#include <nmmintrin.h>
#elif defined(__aarch64__)
#include <arm_acle.h>
#include <sys/auxv.h>
#endif

namespace weft::fs::detail {
namespace {

#if defined(__x86_64__)

bool has_crc_instruction() noexcept {
  __builtin_cpu_init();
  return __builtin_cpu_supports("sse4.2");
}

[[gnu::target("sse4.2")]] std::uint32_t crc32c_by_instruction(std::string_view bytes) noexcept {
  std::uint64_t wide = 0xffffffff;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    wide = _mm_crc32_u64(wide, load_little<std::uint64_t>(bytes.begin()));
  }
  auto sum = static_cast<std::uint32_t>(wide);
  for (const char byte : bytes) sum = _mm_crc32_u8(sum, static_cast<std::uint8_t>(byte));
  return ~sum;
}

#elif defined(__aarch64__)

bool has_crc_instruction() noexcept {
  return (::getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
}

[[gnu::target("+crc")]] std::uint32_t crc32c_by_instruction(std::string_view bytes) noexcept {
  std::uint32_t sum = 0xffffffff;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    sum = __crc32cd(sum, load_little<std::uint64_t>(bytes.begin()));
  }
  for (const char byte : bytes) sum = __crc32cb(sum, static_cast<std::uint8_t>(byte));
  return ~sum;
}

#endif

}  // namespace

std::uint32_t crc32c_by_table(std::string_view bytes) noexcept {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> sum;
  sum.process_bytes(bytes.data(), bytes.size());
  return sum.checksum();
}

std::uint32_t crc32c(std::string_view bytes) noexcept {
#if defined(__x86_64__) || defined(__aarch64__)
  static const bool has_instruction = has_crc_instruction();
  if (has_instruction) return crc32c_by_instruction(bytes);
#endif
  return crc32c_by_table(bytes);
}

}  // namespace weft::fs::detail
