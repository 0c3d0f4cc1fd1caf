// What a build with -Dhttp2=disabled has in place of http2_filter.cpp.
#include "http2_filter.hpp"

#include <stdexcept>

namespace weft::tools {
namespace {

[[noreturn]] void refuse_http2() {
  throw std::runtime_error("this build of weft has no HTTP/2");
}

}  // namespace

bool has_http2_filter() noexcept {
  return false;
}

http2_filter::http2_filter() {
  refuse_http2();
}

void http2_filter::submit(http2_request&& /*request*/) {
  refuse_http2();
}

void http2_filter::flush(std::string& /*wire*/) {
  refuse_http2();
}

bool http2_filter::receive(std::string_view /*bytes*/, std::deque<http2_reply>& /*replies*/) {
  refuse_http2();
}

}  // namespace weft::tools
