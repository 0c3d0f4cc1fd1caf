// Group commit. An appender adds its records to the newest batch that is still open, under
// `gathering_`. The one that opened the batch leads it: it waits for its turn at the disk, closes
// the batch, has a thread for files write and sync it as one frame, and wakes the others. Whatever
// arrives during one sync is therefore in the next frame.
//
// An appender allocates only before its records are in a batch, so a leader always wakes the
// others. Each change to the log is one job for that thread, and so either runs to its end or never
// begins.
#include <weft/fs/append_log.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/event.hpp>
#include <weft/core/mutex.hpp>
#include <weft/core/scheduling_group.hpp>
#include <weft/fs/operations.hpp>
#include "fs/src/log/reader.hpp"
#include "fs/src/log/recovery.hpp"
#include "fs/src/log/writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <atomic>
#include <mutex>
#include <optional>

namespace weft::fs {

static_assert(append_log::largest_append == detail::largest_frame_payload);

class append_log::state {
 public:
  /// Changes nothing until every record has been read and visited.
  state(const std::filesystem::path& folder, record_visitor visit) {
    detail::log_layout layout;
    std::vector<detail::log_name> temporaries;
    detail::off_core([&] {
      folder_ = detail::log_folder(folder);
      folder_.directory().lock(LOCK_EX);
      lock_ = folder_.open_if_present(detail::lock_name, O_RDWR);
      if (lock_) lock_.lock(LOCK_EX);
      detail::log_listing listing(folder_);
      layout = detail::survey_log(folder_, listing, false);
      temporaries = std::move(listing.temporaries);
    });
    for (detail::segment_layout& segment : layout.segments) {
      detail::read_segment(folder_, segment, visit);
      bytes_cut += segment.scan.leftover;
    }
    detail::off_core([&] {
      if (!lock_) make_lock_file(layout.manifest.has_value());
      for (const detail::log_name& name : temporaries) folder_.try_remove(name);
      publish(writer_.emplace(detail::recover_log(folder_, layout)));
    });
  }

  result<void> append(std::span<const std::string_view> records) {
    std::size_t size = 0;
    for (const std::string_view record : records)
      size += detail::record_header_size + record.size();
    if (size > largest_append) return error(errc::too_long, "append to", folder_.path());
    if (const auto allowed = check_cancelled(); !allowed) {
      return error(allowed.error(), "append to", folder_.path());
    }

    const shield to_the_end;
    std::unique_lock gathering(gathering_);
    const bool leading = !open_batch_ || open_batch_->frame.size() + size > full_batch;
    const std::shared_ptr<batch> own = leading ? std::make_shared<batch>() : open_batch_;
    if (leading) {
      own->frame.swap(spare_frame_);
      own->frame.resize(detail::frame_header_size);
    }
    own->frame.reserve(own->frame.size() + size);  // so that no exception can leave half of them
    for (const std::string_view record : records) detail::add_record(own->frame, record);
    open_batch_ = own;
    gathering.unlock();

    // Appenders of any group may be waiting for the leader.
    if (leading) with_group(default_group, [&] { lead(*own); });
    own->done.wait().value();
    return own->outcome.in(folder_.path());
  }

  /// Runs one of the writer's members in its turn at the disk.
  result<void> change(void (detail::log_writer::*member)()) {
    const shield to_the_end;
    const weft::detail::group_override as_appends_are(default_group);
    const std::lock_guard turn(disk_);
    return with_writer([member](detail::log_writer& writer) { (writer.*member)(); })
        .in(folder_.path());
  }

  result<void> read_oldest_segment(record_visitor visit) {
    auto oldest = [this] {
      const shield briefly;
      const std::lock_guard turn(disk_);
      return writer().oldest();
    }();
    return detail::reporting_failures(folder_.path(), [&] {
      if (oldest) detail::read_segment(folder_, *oldest, visit);
    });
  }

  /// No other fiber is using the log. If this fails, the log is left as a crash would leave it.
  void close() noexcept {
    const auto close_writer = [this] {
      try {
        writer().close();
      } catch (const detail::disk_failure&) {
      }
    };
    try {
      const shield to_the_end;
      detail::off_core(close_writer);
    } catch (...) {
      close_writer();  // There is no memory for the shield, or no thread, so the core has to wait.
    }
  }

  // Copies for readers on any core, which order nothing.
  std::atomic<bool> broken{false};
  std::atomic<std::size_t> segment_count{0};
  std::atomic<std::uint64_t> size_on_disk{0};
  std::atomic<std::uint64_t> newest_size{0};
  std::atomic<std::uint64_t> largest_size{0};

  std::uint64_t bytes_cut = 0;

 private:
  /// A batch that has grown to this takes no more appends.
  static constexpr std::size_t full_batch = std::size_t{4} << 20;
  static constexpr std::size_t largest_spare = std::size_t{1} << 20;

  struct batch {
    std::string frame;
    event done;
    detail::disk_failure outcome;  // `done` hands it over
  };

  /// The lock on the folder keeps out this version. The file is for earlier versions, and for other
  /// hosts on a network file system, so a log of format 2 opens without it if there is no room.
  void make_lock_file(bool may_go_without) {
    try {
      lock_ = folder_.open(detail::lock_name, O_RDWR | O_CREAT | O_EXCL);
    } catch (detail::disk_failure& failure) {
      if (failure.code == std::errc::file_exists) {  // Another process has come during the read.
        failure.code = std::make_error_code(std::errc::device_or_resource_busy);
      } else if (may_go_without) {
        return;
      }
      throw;
    }
    lock_.lock(LOCK_EX);
  }

  void lead(batch& own) noexcept {
    const std::lock_guard turn(disk_);
    {
      const std::lock_guard gathering(gathering_);
      if (open_batch_.get() == &own) open_batch_.reset();
    }
    own.outcome = with_writer([&](detail::log_writer& writer) { writer.append(own.frame); });
    if (own.frame.capacity() <= largest_spare) {
      const std::lock_guard gathering(gathering_);
      spare_frame_.swap(own.frame);
    }
    own.done.set();
  }

  /// The caller holds `disk_`.
  detail::disk_failure with_writer(weft::detail::function_ref<void(detail::log_writer&)> work) {
    detail::disk_failure outcome;
    try {
      detail::off_core([&] { work(writer()); });
    } catch (const detail::disk_failure& failure) {
      outcome = failure;
    }
    publish(writer());
    return outcome;
  }

  detail::log_writer& writer() noexcept {
    return *writer_;  // NOLINT(bugprone-unchecked-optional-access): the constructor made it
  }

  void publish(const detail::log_writer& writer) noexcept {
    size_on_disk.store(writer.size(), std::memory_order_relaxed);
    newest_size.store(writer.newest_size(), std::memory_order_relaxed);
    largest_size.store(writer.largest_size(), std::memory_order_relaxed);
    segment_count.store(writer.segment_count(), std::memory_order_relaxed);
    broken.store(static_cast<bool>(writer.broken()), std::memory_order_relaxed);
  }

  detail::log_folder folder_;  // kept open, so that a shortage of descriptors cannot fail its sync
  detail::log_file lock_;

  mutex gathering_;
  std::shared_ptr<batch> open_batch_;
  std::string spare_frame_;  // the last frame's memory, which saves the next its page faults

  mutex disk_;  // guards the writer
  std::optional<detail::log_writer> writer_;
};

result<append_log> append_log::open(const std::filesystem::path& folder, record_visitor visit) {
  weft::detail::require_fiber("append_log::open()");
  if (const auto made = fs::create_directories(folder); !made) return made.error();
  return detail::reporting_failures(
      folder, [&] { return append_log(std::make_unique<state>(folder, visit)); });
}

append_log::append_log(std::unique_ptr<state> opened) noexcept : state_(std::move(opened)) {}
append_log::append_log(append_log&& other) noexcept = default;

append_log::~append_log() {
  if (!state_) return;
  weft::detail::require_fiber("destroying an append_log");
  state_->close();
}

result<void> append_log::append(std::span<const std::string_view> records) {
  weft::detail::require_fiber("append_log::append()");
  return state_->append(records);
}

result<void> append_log::start_segment() {
  weft::detail::require_fiber("append_log::start_segment()");
  return state_->change(&detail::log_writer::start_segment);
}

result<void> append_log::read_oldest_segment(record_visitor visit) {
  weft::detail::require_fiber("append_log::read_oldest_segment()");
  return state_->read_oldest_segment(visit);
}

result<void> append_log::drop_oldest_segment() {
  weft::detail::require_fiber("append_log::drop_oldest_segment()");
  return state_->change(&detail::log_writer::drop_oldest_segment);
}

bool append_log::broken() const noexcept {
  return state_->broken.load(std::memory_order_relaxed);
}

std::size_t append_log::segment_count() const noexcept {
  return state_->segment_count.load(std::memory_order_relaxed);
}

std::uint64_t append_log::size_on_disk() const noexcept {
  return state_->size_on_disk.load(std::memory_order_relaxed);
}

std::uint64_t append_log::newest_segment_size() const noexcept {
  return state_->newest_size.load(std::memory_order_relaxed);
}

std::uint64_t append_log::largest_segment_size() const noexcept {
  return state_->largest_size.load(std::memory_order_relaxed);
}

std::uint64_t append_log::bytes_cut() const noexcept {
  return state_->bytes_cut;
}

}  // namespace weft::fs
