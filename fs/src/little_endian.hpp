// Integers as the log's files hold them.
#pragma once

#include <boost/endian/conversion.hpp>

namespace weft::fs::detail {

template <class T>
void store_little(char* at, T value) noexcept {
  boost::endian::endian_store<T, sizeof(T), boost::endian::order::little>(
      reinterpret_cast<unsigned char*>(at), value);
}

template <class T>
T load_little(const char* at) noexcept {
  return boost::endian::endian_load<T, sizeof(T), boost::endian::order::little>(
      reinterpret_cast<const unsigned char*>(at));
}

}  // namespace weft::fs::detail
