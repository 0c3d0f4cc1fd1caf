#include "net/src/tls/openssl.hpp"

namespace weft::tls::detail {
namespace {

/// Its codes are OpenSSL's, and each of them equals one `errc`.
class reason_category final : public std::error_category {
 public:
  using describer = const char* (*)(int);

  reason_category(errc kind, describer describe) noexcept : kind_(kind), describe_(describe) {}

  [[nodiscard]] const char* name() const noexcept override { return "weft.openssl"; }

  [[nodiscard]] std::string message(int code) const override {
    const char* const reason = describe_(code);
    return make_error_condition(kind_).message() + ": " +
           (reason != nullptr ? reason : "no reason was given");
  }

  [[nodiscard]] std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return kind_;
  }

 private:
  errc kind_;
  describer describe_;
};

}  // namespace

std::error_code truncation() noexcept {
  const std::error_condition kind = errc::truncated;
  return {kind.value(), kind.category()};
}

std::error_code certificate_error(long reason) noexcept {
  static const reason_category category(errc::bad_certificate, [](int code) {
    return code == X509_V_ERR_HOSTNAME_MISMATCH ? "hostname mismatch (only a subjectAltName counts)"
                                                : X509_verify_cert_error_string(code);
  });
  return {static_cast<int>(reason), category};
}

std::error_code take_error() noexcept {
  static const reason_category category(errc::protocol, [](int code) {
    return ERR_reason_error_string(static_cast<unsigned long>(code));
  });
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(first)) return {ERR_GET_REASON(first), std::system_category()};
  constexpr int unknown = 1;  // A code of 0 would mean success.
  return {first != 0 ? static_cast<int>(first) : unknown, category};
}

std::string take_reason() {
  const std::string whole = take_error().message();
  const std::size_t colon = whole.find(": ");
  return colon == std::string::npos ? whole : whole.substr(colon + 2);
}

}  // namespace weft::tls::detail
