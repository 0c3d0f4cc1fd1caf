#include "net/src/http/websocket/algorithms.hpp"

#include <boost/beast/websocket/detail/hybi13.hpp>
#include <boost/beast/websocket/detail/utf8_checker.hpp>

namespace weft::http::detail {

std::string proof_for(std::string_view key) {
  boost::beast::websocket::detail::sec_ws_accept_type proof;
  boost::beast::websocket::detail::make_sec_ws_accept(proof, {key.data(), key.size()});
  return {proof.data(), proof.size()};
}

bool is_utf8(std::string_view text) noexcept {
  return boost::beast::websocket::detail::check_utf8(text.data(), text.size());
}

}  // namespace weft::http::detail
