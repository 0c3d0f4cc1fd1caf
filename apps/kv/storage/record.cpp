#include "kv/storage/record.hpp"

#include <fmt/core.h>
#include <boost/endian/conversion.hpp>

#include <array>
#include <stdexcept>
#include <utility>

namespace weft::kv {
namespace {

constexpr std::uint8_t format_version = 2;
constexpr auto little = boost::endian::order::little;

/// Gathers the small fields between two strings, so that they are appended as one.
class field_writer {
 public:
  template <class T>
  void add(T number) noexcept {
    boost::endian::endian_store<T, sizeof(T), little>(&bytes_[size_], number);
    size_ += sizeof(T);
  }

  void move_to(std::string& record) {
    record.append(reinterpret_cast<const char*>(bytes_.data()), std::exchange(size_, 0));
  }

  void add_string(std::string_view text, std::string& record) {
    add(static_cast<std::uint32_t>(text.size()));
    move_to(record);
    record += text;
  }

 private:
  std::array<unsigned char, record_overhead + change_overhead> bytes_{};
  std::size_t size_ = 0;
};

}  // namespace

void encode(const change& next, record_stamp stamp, std::string& record) {
  field_writer fields;
  if (record.empty()) {
    fields.add(format_version);
    fields.add(stamp.serial);
    fields.add(stamp.time);
  }
  fields.add(static_cast<std::uint8_t>(next.database << 4 | static_cast<int>(next.what)));
  if (next.what == change::kind::flush) return fields.move_to(record);
  fields.add_string(next.key, record);
  if (next.what == change::kind::erase) return;
  fields.add(next.expires_at);
  if (next.what == change::kind::retime) return fields.move_to(record);
  fields.add_string(next.data, record);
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
  const auto version = take_number<std::uint8_t>();
  if (version < 1 || version > format_version) {
    throw std::runtime_error(
        fmt::format("the log has records of format {}, and this weft-kv reads 1 to {}", version,
                    format_version));
  }
  stamp_.serial = take_number<std::uint64_t>();
  if (version >= 2) stamp_.time = take_number<wall_time>();
}

change record_reader::next() {
  const auto first = take_number<std::uint8_t>();
  change read{.what = static_cast<change::kind>(first & 0xf),
              .database = static_cast<std::uint8_t>(first >> 4)};
  if (read.what < change::kind::put || read.what > change::kind::flush) {
    throw std::runtime_error("the log has a kind of change that this weft-kv does not know");
  }
  if (read.what == change::kind::flush) return read;
  read.key = take(take_number<std::uint32_t>());
  if (read.what != change::kind::erase) read.expires_at = take_number<wall_time>();
  if (read.what == change::kind::put) read.data = take(take_number<std::uint32_t>());
  return read;
}

}  // namespace weft::kv
