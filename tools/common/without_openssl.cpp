// What a build with -Dtls=disabled has in place of tls_filter.cpp.
#include "tls_filter.hpp"

#include <stdexcept>

namespace weft::tools {
namespace {

[[noreturn]] void refuse_tls() {
  throw std::runtime_error("this build of weft has no TLS");
}

}  // namespace

tls_server::tls_server(std::string name, const std::string& /*roots_file*/)
    : name_(std::move(name)) {
  refuse_tls();
}

tls_filter::tls_filter(const tls_server& /*server*/, std::string_view /*protocol*/) {
  refuse_tls();
}

void tls_filter::encrypt(std::string_view /*plaintext*/, std::string& /*wire*/) {
  refuse_tls();
}

bool tls_filter::decrypt(std::string_view /*ciphertext*/, std::string& /*plaintext*/,
                         std::string& /*wire*/) {
  refuse_tls();
}

}  // namespace weft::tools
