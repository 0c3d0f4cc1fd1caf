// The one way to standard error, for the log and for the runtime's own reports.
//
// While a runtime runs, text is queued and a thread writes it, so a reader that is slow holds up
// no core. At other times the caller writes it. A runtime's stop, `exit` and a crash all
// wait for the queue first, but not for a reader that has stopped reading.
#pragma once

#include <string_view>

namespace weft::detail {

/// A core never waits, and a plain thread waits until the text is written. If a core has 4 MiB
/// queued, the text is dropped, and a later line says so.
void write_to_standard_error(std::string_view text) noexcept;

/// Waits for what is queued, and then writes `text` itself. Safe in a signal handler.
void write_last_words(std::string_view text = {}) noexcept;

/// Keeps the writing thread running for as long as any instance lives. Destroying the last one
/// waits until the queue has been written.
class log_thread {
 public:
  /// Throws `std::system_error` if the thread cannot be started.
  log_thread();
  log_thread(const log_thread&) = delete;
  log_thread& operator=(const log_thread&) = delete;
  ~log_thread();
};

}  // namespace weft::detail
