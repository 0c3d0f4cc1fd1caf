#include <weft/core/result.hpp>

#include <cerrno>
#include <string>

namespace weft {
namespace {

class weft_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::end_of_stream:
        return "End of stream";
      case errc::too_long:
        return "Input is longer than its limit";
      case errc::closed:
        return "Closed";
      case errc::lagged:
        return "Items were missed";
      case errc::damaged:
        return "The data is damaged";
      case errc::unknown_format:
        return "The data's format is unknown";
    }
    return "Unknown error";
  }
};

}  // namespace

std::error_code make_error_code(errc code) noexcept {
  static const weft_category category;
  return {static_cast<int>(code), category};
}

std::error_code last_os_error() noexcept {
  return {errno, std::system_category()};
}

void detail::throw_error(std::error_code error) {
  throw std::system_error(error);
}

}  // namespace weft
