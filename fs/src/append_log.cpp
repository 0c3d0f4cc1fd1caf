// Group commit. An appender adds its records to the newest batch that is still open, under
// `gathering_`. The one that opened the batch leads it: it waits for its turn at the disk, closes
// the batch, writes and syncs it as one frame, and wakes the others. Whatever arrives during one
// sync is therefore in the next frame.
#include <weft/fs/append_log.hpp>

#include <weft/core/cancellation.hpp>
#include <weft/core/detail/require.hpp>
#include <weft/core/event.hpp>
#include <weft/core/mutex.hpp>
#include <weft/fs/detail/log_format.hpp>
#include <weft/fs/lock_file.hpp>
#include <weft/fs/operations.hpp>
#include "log_segment.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <deque>
#include <mutex>
#include <optional>

namespace weft::fs {
namespace {

using detail::log_segment;

static_assert(append_log::largest_append == detail::largest_frame_payload);

/// A batch that has grown to this takes no more appends.
constexpr std::size_t full_batch = std::size_t{4} << 20;

std::string segment_name(std::uint64_t number) {
  return fmt::format("{:016}.log", number);
}

std::optional<std::uint64_t> segment_number(std::string_view name) {
  std::uint64_t number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return name == segment_name(number) ? std::optional(number) : std::nullopt;
}

/// What `replace_file` leaves if a crash comes while a segment is being made.
bool is_leftover(std::string_view name) {
  return name.starts_with('.') && segment_number(name.substr(1, name.find(".tmp-") - 1)) &&
         name.find(".tmp-") != std::string_view::npos;
}

struct batch {
  std::string frame = std::string(detail::frame_header_size, '\0');
  event done;
  result<void> outcome;  // `done` hands it over
};

}  // namespace

class append_log::state {
 public:
  state(std::filesystem::path folder, lock_file lock) noexcept
      : folder_(std::move(folder)), lock_(std::move(lock)) {}

  result<void> recover(record_visitor visit) {
    auto directory = file::open(folder_);
    if (!directory) return directory.error();
    directory_ = std::move(*directory);
    const auto names = list(folder_);
    if (!names) return names.error();
    std::vector<std::uint64_t> numbers;
    for (const std::string& name : *names) {
      if (const auto number = segment_number(name)) numbers.push_back(*number);
    }
    first_number_ = numbers.empty() ? 1 : numbers.front();
    // By count and not by name, so that a segment which is missing is an error.
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      auto segment = log_segment::open(path_of(index), index + 1 == numbers.size(), visit);
      if (!segment) return segment.error();
      adopt(std::move(*segment));
    }

    for (const std::string& name : *names) {
      if (is_leftover(name)) static_cast<void>(fs::remove(folder_ / name));
    }
    if (numbers.empty()) return add_segment();
    const auto cut = newest_.settle();
    if (!cut) return cut.error();
    bytes_cut = *cut;
    return directory_.sync();
  }

  result<void> append(std::span<const std::string_view> records) {
    std::size_t size = 0;
    for (const std::string_view record : records)
      size += detail::record_header_size + record.size();
    if (size > largest_append) return error(errc::too_long, "append to", folder_);
    if (const auto allowed = check_cancelled(); !allowed) {
      return error(allowed.error(), "append to", folder_);
    }

    const shield to_the_end;
    std::unique_lock gathering(gathering_);
    const bool leading = !open_batch_ || open_batch_->frame.size() + size > full_batch;
    const std::shared_ptr<batch> own = leading ? std::make_shared<batch>() : open_batch_;
    own->frame.reserve(own->frame.size() + size);  // so that no exception can leave half of them
    for (const std::string_view record : records) detail::add_record(own->frame, record);
    open_batch_ = own;
    gathering.unlock();

    if (leading) lead(*own);
    own->done.wait().value();
    return own->outcome;
  }

  result<void> start_segment() {
    const shield to_the_end;
    const std::lock_guard turn(disk_);
    if (newest_.broken()) return newest_.broken();
    auto added = add_segment();
    if (added) return added;
    // If the new file is there after all, a torn frame in this one would look like damage.
    const error removal = fs::remove(path_of(sizes_.size())).error();
    if (removal != std::errc::no_such_file_or_directory) {
      newest_.mark_broken(removal ? removal : directory_.sync().error());
      publish();
    }
    return added;
  }

  result<void> read_oldest_segment(record_visitor visit) {
    const auto oldest = [this] {
      const shield briefly;
      const std::lock_guard turn(disk_);
      return sizes_.size() > 1 ? std::optional(path_of(0)) : std::nullopt;
    }();
    return oldest ? log_segment::open(*oldest, false, visit).error() : result<void>();
  }

  result<void> drop_oldest_segment() {
    const shield to_the_end;
    const std::lock_guard turn(disk_);
    if (sizes_.size() == 1) return {};
    // Synced before the next can go, so that a crash leaves no gap.
    auto removed = fs::remove(path_of(0));
    if (removed || removed.error() == std::errc::no_such_file_or_directory)
      removed = directory_.sync();
    if (!removed) return removed;
    older_size_ -= sizes_.front();
    sizes_.pop_front();
    ++first_number_;
    publish();
    return {};
  }

  void seal() {
    const shield to_the_end;
    static_cast<void>(append({}));
  }

  // Copies for readers on any core, which order nothing.
  std::atomic<bool> broken{false};
  std::atomic<std::size_t> segment_count{0};
  std::atomic<std::uint64_t> size_on_disk{0};
  std::atomic<std::uint64_t> newest_size{0};

  std::uint64_t bytes_cut = 0;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::size_t index) const {
    return folder_ / segment_name(first_number_ + index);
  }

  void lead(batch& own) noexcept {
    const std::lock_guard turn(disk_);
    {
      const std::lock_guard gathering(gathering_);
      if (open_batch_.get() == &own) open_batch_.reset();
    }
    own.outcome = newest_.append(own.frame);
    sizes_.back() = newest_.size();
    publish();
    own.done.set();
  }

  result<void> add_segment() {
    auto made = log_segment::create(path_of(sizes_.size()));
    if (!made) return made.error();
    adopt(std::move(*made));
    return {};
  }

  void adopt(log_segment segment) {
    older_size_ += newest_.size();
    sizes_.push_back(segment.size());
    newest_ = std::move(segment);
    publish();
  }

  void publish() noexcept {
    size_on_disk.store(older_size_ + newest_.size(), std::memory_order_relaxed);
    newest_size.store(newest_.size(), std::memory_order_relaxed);
    segment_count.store(sizes_.size(), std::memory_order_relaxed);
    broken.store(static_cast<bool>(newest_.broken()), std::memory_order_relaxed);
  }

  std::filesystem::path folder_;
  lock_file lock_;
  file directory_;  // kept open, so that a shortage of descriptors cannot fail its sync

  mutex gathering_;
  std::shared_ptr<batch> open_batch_;

  mutex disk_;  // guards the rest
  std::uint64_t first_number_ = 1;
  std::deque<std::uint64_t> sizes_;  // of each segment, oldest first
  std::uint64_t older_size_ = 0;     // of all but the newest
  log_segment newest_;
};

result<append_log> append_log::open(const std::filesystem::path& folder, record_visitor visit) {
  weft::detail::require_fiber("append_log::open()");
  if (const auto made = fs::create_directories(folder); !made) return made.error();
  auto lock = lock_file::acquire(folder / "lock");
  if (!lock) return lock.error();
  auto opened = std::make_unique<state>(folder, std::move(*lock));
  if (const auto recovered = opened->recover(visit); !recovered) return recovered.error();
  return append_log(std::move(opened));
}

append_log::append_log(std::unique_ptr<state> opened) noexcept : state_(std::move(opened)) {}
append_log::append_log(append_log&& other) noexcept = default;

append_log::~append_log() {
  if (!state_) return;
  weft::detail::require_fiber("destroying an append_log");
  state_->seal();
}

result<void> append_log::append(std::span<const std::string_view> records) {
  weft::detail::require_fiber("append_log::append()");
  return state_->append(records);
}

result<void> append_log::start_segment() {
  weft::detail::require_fiber("append_log::start_segment()");
  return state_->start_segment();
}

result<void> append_log::read_oldest_segment(record_visitor visit) {
  weft::detail::require_fiber("append_log::read_oldest_segment()");
  return state_->read_oldest_segment(visit);
}

result<void> append_log::drop_oldest_segment() {
  weft::detail::require_fiber("append_log::drop_oldest_segment()");
  return state_->drop_oldest_segment();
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

std::uint64_t append_log::bytes_cut() const noexcept {
  return state_->bytes_cut;
}

}  // namespace weft::fs
