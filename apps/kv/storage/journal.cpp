#include "kv/storage/journal.hpp"

#include "kv/storage/recovery.hpp"

#include <algorithm>
#include <vector>

namespace weft::kv {

journal::journal(sharded<shard>& shards, const std::filesystem::path& folder,
                 std::uint64_t segment_size)
    : log_(recover(shards, folder, latest_)),
      reserve_(folder / "reserve"),
      segment_size_(segment_size) {
  static_cast<void>(refill_reserve());
}

record_stamp journal::next_stamp(wall_time now) noexcept {
  latest_.time = std::max(latest_.time, now);
  return {++latest_.serial, now};
}

/// The reserve has room to copy the largest segment, as it will be with `coming` more bytes in the
/// newest, and twice `spare_reserve` more.
fs::result<void> journal::refill_reserve(std::uint64_t coming) {
  const std::uint64_t largest =
      std::max(log_.largest_segment_size(), log_.newest_segment_size() + coming);
  const std::uint64_t units = (largest + 2 * spare_reserve()) / disk_reserve::unit + 1;
  auto refilled = reserve_.resize(units * disk_reserve::unit);
  short_of_space_ = !refilled;
  return refilled;
}

/// The reserve gives only what each write needs, since another program may be filling the disk.
fs::result<void> journal::using_reserve(std::uint64_t bytes, const auto& write) {
  for (;;) {
    fs::result<void> written = write();
    if (!is_out_of_space(written.error()) || log_.broken()) return written;
    short_of_space_ = true;
    if (!reserve_.release(bytes)) return written;
  }
}

fs::result<std::uint64_t> journal::append(std::span<const std::string> records, bool grows) {
  std::vector<std::string_view> filled;
  std::uint64_t bytes = 0;
  for (const std::string& record : records) {
    if (!record.empty()) bytes += filled.emplace_back(record).size();
  }
  if (filled.empty()) return bytes;

  const std::uint64_t newest = log_.newest_segment_size();
  if (newest > segment_size_ / 2 && newest + bytes > segment_size_) {
    // If this fails, the present segment can take the records as well.
    static_cast<void>(log_.start_segment());
  }
  fs::result<void> done = grows ? refill_reserve(bytes) : fs::result<void>();
  if (!done) return done.error();
  const auto write = [&] { return log_.append(filled); };
  done = grows ? write() : using_reserve(bytes, write);
  if (done) return bytes;
  // What the reserve gave up in vain is taken back.
  if (!grows) static_cast<void>(refill_reserve());
  short_of_space_ |= is_out_of_space(done.error());
  return done.error();
}

fs::result<void> journal::seal_oldest_segment() {
  if (log_.segment_count() > 1) return {};
  return using_reserve(disk_reserve::unit, [this] { return log_.start_segment(); });
}

fs::result<std::uint64_t> journal::drop_oldest_segment() {
  const std::uint64_t before = log_.size_on_disk();
  if (const auto dropped = log_.drop_oldest_segment(); !dropped) return dropped.error();
  static_cast<void>(refill_reserve());
  return before - log_.size_on_disk();
}

std::string record_of(const staged_writes& staged, record_stamp stamp, bool with_flushes) {
  std::size_t size = 0;
  staged.for_each([&size](const staged_writes::write& each) {
    size += change_overhead + each.subject.name.size();
    if (each.data_changed) size += each.data.view().size();
  });
  std::string record;
  if (size > 0) record.reserve(record_overhead + database_count + size);

  for (std::uint8_t number = 0; with_flushes && number < database_count; ++number) {
    if (staged.flushed(number)) encode({change::kind::flush, number}, stamp, record);
  }
  staged.for_each([&](const staged_writes::write& each) {
    const change::kind what = !each.exists        ? change::kind::erase
                              : each.data_changed ? change::kind::put
                                                  : change::kind::retime;
    encode({what, each.subject.database, each.subject.name, each.expires_at, each.data.view()},
           stamp, record);
  });
  return record;
}

}  // namespace weft::kv
