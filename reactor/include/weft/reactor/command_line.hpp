// The options that every weft program has, and a program's own beside them.
#pragma once

#include <weft/reactor/config.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The endpoint on which `weft::run` serves metrics, health, the fiber dump and the steal mode.
struct admin_options {
  /// Where it listens, as `net::listen` takes it. If this is empty, there is no endpoint.
  std::string address;
  /// Public host names that clients may use for it, besides the one in `address`.
  std::vector<std::string> names{};
  /// `/healthz` fails while a core has not polled for this long, or ten times as long while the
  /// program is starting.
  duration hung_after = std::chrono::seconds(30);
};

/// Reads `--cores`, `--steal`, `--backend` and `--chaos`, the `WEFT_*` variables behind them,
/// `--help` and `--version`. Variables that are given to an option must outlive `parse`.
class command_line {
 public:
  /// Parses an option's text. To refuse it, throw `std::invalid_argument` with a message that says
  /// what was expected.
  using reader = std::function<void(std::string_view)>;

  /// A reader throws this instead if the text may hold a secret. The message then leaves the text
  /// out.
  struct unquoted_refusal : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
  };

  explicit command_line(const std::string& description = {});
  command_line(const command_line&) = delete;
  command_line& operator=(const command_line&) = delete;
  ~command_line();

  void flag(const std::string& name, bool& target, const std::string& help);
  void option(const std::string& name, std::string& target, const std::string& help);
  void option(const std::string& name, const std::string& value_name, reader read,
              const std::string& help);

  /// `read` is called for each time that the option is given, in order.
  void repeatable(const std::string& name, const std::string& value_name, reader read,
                  const std::string& help);

  template <std::integral T>
  void option(const std::string& name, T& target, const std::string& help,
              std::type_identity_t<T> lowest = std::numeric_limits<T>::min(),
              std::type_identity_t<T> highest = std::numeric_limits<T>::max()) {
    constexpr auto largest = std::numeric_limits<std::int64_t>::max();
    const auto low = static_cast<std::int64_t>(lowest);
    const auto high = static_cast<std::uint64_t>(highest) > largest && highest > 0
                          ? largest
                          : static_cast<std::int64_t>(highest);
    option(
        name, "N",
        [&target, low, high](std::string_view text) {
          target = static_cast<T>(whole_number(text, low, high));
        },
        help);
  }

  /// Returns an exit status if the program should end now: 0 after `--help` or `--version`, and 2
  /// after one line on standard error about a bad option.
  [[nodiscard]] std::optional<int> parse(int argc, const char* const* argv);

  /// Whether the option was on the command line or in the environment.
  [[nodiscard]] bool given(std::string_view name) const;

  /// Prints one line on standard error, after the program's name.
  void complain(std::string_view message) const;

  /// `parse` fills in these settings. Values that are set beforehand serve as the defaults.
  config settings;

  /// If not empty, the file that `weft::run` writes the metrics to when the program is to stop.
  std::string metrics_file;

  admin_options admin;

  /// After a stop signal, `weft::run` reports that the program is not ready, and lets it serve for
  /// this long before it cancels the main fiber.
  duration stop_delay{};

 private:
  struct parser;

  static std::int64_t whole_number(std::string_view text, std::int64_t lowest,
                                   std::int64_t highest);
  static std::vector<unsigned> cpu_list(std::string_view text);
  static std::string admin_address(std::string_view text);

  std::unique_ptr<parser> parser_;
};

}  // namespace weft
