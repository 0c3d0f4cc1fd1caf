// The byte stream under a connection: a socket, TLS on top of one, or something of your own.
#pragma once

#include <weft/core/result.hpp>

#include <cstddef>
#include <span>
#include <string_view>

namespace weft::net {
namespace detail {
struct transport_stack;
}

/// One fiber may read while another writes, and they may be on different cores. Operations obey the
/// fiber's deadline and cancellation. A read that fails for either reason has lost nothing. After
/// such a write, the next one must begin with the same bytes, since some may be on their way.
class transport {
 public:
  /// A layer passes these on to the transport below it.
  struct read_hints {
    /// The last read took all that had arrived, so trying at once would most likely fail.
    bool expect_wait = false;
    /// If the fiber's server drains, the wait should end as if the stream had.
    bool ends_on_drain = false;
  };

  virtual ~transport() = default;

  /// Waits for at least one byte. Fails with `errc::end_of_stream` once the peer has finished.
  result<std::size_t> read_some(std::span<char> buffer) noexcept;

  /// These wait until at least one byte has been taken.
  result<std::size_t> write_some(std::string_view bytes) noexcept;
  result<std::size_t> write_some(std::span<const std::string_view> pieces) noexcept;

  /// After a failure, some of the bytes may have been sent.
  result<void> write_all(std::string_view bytes) noexcept;
  result<void> write_all(std::span<const std::string_view> pieces) noexcept;

  // A transport of your own overrides the members from here on. No buffer or text is ever empty.

  /// These do the work of `read_some` and `write_some`.
  virtual result<std::size_t> receive(std::span<char> buffer, read_hints hints) noexcept = 0;
  virtual result<std::size_t> send(std::string_view bytes) noexcept = 0;

  /// The first piece is not empty. By default, only that one is sent.
  virtual result<std::size_t> send_pieces(std::span<const std::string_view> pieces) noexcept {
    return send(pieces.front());
  }

  /// Returns how many bytes were taken, which may be none. It must not suspend, and may be called
  /// where there is no fiber.
  virtual result<std::size_t> send_without_waiting(std::string_view /*bytes*/) noexcept {
    return 0U;
  }

  /// Tells the peer that nothing more will come. Reading goes on. It may be called again, and where
  /// there is no fiber.
  virtual result<void> shutdown_write() noexcept = 0;

  /// `connection::reset` calls this on a transport that has no socket. The peer should see an
  /// error.
  virtual void abandon() noexcept {}

  /// Whether input, the end of the stream or an error is known to have arrived. It never suspends.
  [[nodiscard]] virtual bool has_input() const noexcept { return false; }

 protected:
  transport() noexcept = default;
  transport(transport&&) noexcept = default;
  transport& operator=(transport&&) noexcept = default;
};

/// A transport that works through another, as TLS does. `connection::add_layer` puts it in place.
class layer : public transport {
 public:
  result<void> shutdown_write() noexcept override { return below().shutdown_write(); }
  [[nodiscard]] bool has_input() const noexcept override { return below().has_input(); }

 protected:
  /// Do not keep the reference. The transport below may move while the connection closes.
  [[nodiscard]] transport& below() const noexcept { return *below_; }

 private:
  friend struct detail::transport_stack;

  transport* below_ = nullptr;
};

}  // namespace weft::net
