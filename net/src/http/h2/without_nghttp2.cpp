// What a build with -Dhttp2=disabled has in place of nghttp2_codec.cpp.
#include <weft/net/http/version.hpp>
#include "net/src/http/h2/codec.hpp"

#include <stdexcept>

namespace weft::http {

bool http2_available() noexcept {
  return false;
}

std::unique_ptr<detail::h2::codec> detail::h2::make_codec(link& /*owner*/,
                                                          const link_settings& /*settings*/) {
  throw std::runtime_error("this build of weft has no HTTP/2");
}

}  // namespace weft::http
