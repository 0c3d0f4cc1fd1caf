#include "record.hpp"

#include <fmt/core.h>
#include <boost/endian/conversion.hpp>

#include <array>
#include <stdexcept>

namespace weft::kv {
namespace {

constexpr std::uint8_t format_version = 1;
constexpr auto little = boost::endian::order::little;

template <class T>
void append_number(std::string& record, T number) {
  std::array<unsigned char, sizeof(T)> bytes{};
  boost::endian::endian_store<T, sizeof(T), little>(bytes.data(), number);
  record.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void append_string(std::string& record, std::string_view bytes) {
  append_number(record, static_cast<std::uint32_t>(bytes.size()));
  record += bytes;
}

}  // namespace

void encode(const change& next, serial_number serial, std::string& record) {
  if (record.empty()) {
    append_number(record, format_version);
    append_number(record, serial);
  }
  append_number(record, static_cast<std::uint8_t>(next.what));
  append_string(record, next.key);
  if (next.what != change::kind::erase) append_number(record, next.expires_at);
  if (next.what == change::kind::put) append_string(record, next.data);
}

std::string_view record_reader::take(std::size_t size) {
  if (size > rest_.size()) throw std::runtime_error("the log has a record that is not weft-kv's");
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

template <class T>
T record_reader::take_number() {
  return boost::endian::endian_load<T, sizeof(T), little>(
      reinterpret_cast<const unsigned char*>(take(sizeof(T)).data()));
}

record_reader::record_reader(std::string_view record) : rest_(record) {
  if (const auto version = take_number<std::uint8_t>(); version != format_version) {
    throw std::runtime_error(fmt::format(
        "the log has records of format {}, and this weft-kv reads {}", version, format_version));
  }
  serial_ = take_number<serial_number>();
}

change record_reader::next() {
  change read;
  read.what = static_cast<change::kind>(take_number<std::uint8_t>());
  if (read.what < change::kind::put || read.what > change::kind::retime) {
    throw std::runtime_error("the log has a kind of change that this weft-kv does not know");
  }
  read.key = take(take_number<std::uint32_t>());
  if (read.what != change::kind::erase) read.expires_at = take_number<wall_time>();
  if (read.what == change::kind::put) read.data = take(take_number<std::uint32_t>());
  return read;
}

}  // namespace weft::kv
