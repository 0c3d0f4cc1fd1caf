#include <weft/net/tls/errors.hpp>

#include <string>

namespace weft::tls {
namespace {

class kind_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "weft.tls"; }

  [[nodiscard]] std::string message(int kind) const override {
    switch (static_cast<errc>(kind)) {
      case errc::truncated:
        return "The connection ended without TLS's closing alert";
      case errc::bad_certificate:
        return "The peer's certificate was refused";
      case errc::protocol:
        return "TLS failed";
    }
    return "Unknown error";
  }
};

}  // namespace

std::error_condition make_error_condition(errc kind) noexcept {
  static const kind_category category;
  return {static_cast<int>(kind), category};
}

}  // namespace weft::tls
