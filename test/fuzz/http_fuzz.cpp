// HTTP's and WebSocket's parsers must not crash, and must give the same results however their input
// is split. The input's first byte picks the parser and the size of the pieces.
#include <weft/net/http/url.hpp>
#include "net/src/http/body_decoder.hpp"
#include "net/src/http/byte_range.hpp"
#include "net/src/http/refusal.hpp"
#include "net/src/http/websocket/frames.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

using namespace weft::http;
using namespace weft::http::detail;

void require(bool condition) {
  if (!condition) std::abort();
}

/// Calls `take(rest)` after each `step` bytes have arrived, until it returns false.
void feed(std::string_view input, std::size_t step, const auto& take) {
  for (std::size_t start = 0, end = 0; end < input.size();) {
    end = std::min(end + step, input.size());
    // An exact copy, so that AddressSanitizer sees a read past the end or of an earlier copy.
    const std::vector<char> arrived(input.begin() + start, input.begin() + end);
    std::string_view rest(arrived.data(), arrived.size());
    if (!take(rest)) return;
    start = end - rest.size();
  }
}

std::string chunked_body(std::string_view input, std::size_t step) {
  body_decoder decoder({.is_chunked = true}, 300, 100);
  std::string body;
  try {
    feed(input, step, [&](std::string_view& rest) {
      while (decoder.pass_framing(rest) && !decoder.has_ended()) body += decoder.take_data(rest);
      return !decoder.has_ended();
    });
  } catch (const refusal& refused) {
    return body + refused.cause;
  }
  require(body.size() <= 300);
  return body + (decoder.has_ended() ? "ended" : "open");
}

std::vector<frame_decoder::unit> messages(std::string_view input, std::size_t step) {
  frame_decoder decoder(200);
  std::vector<frame_decoder::unit> found;
  try {
    feed(input, step, [&](std::string_view& rest) {
      while (auto next = decoder.decode(rest)) {
        require(next->payload.size() <= 200);
        found.push_back(std::move(*next));
      }
      return true;
    });
  } catch (const frame_decoder::violation& broken) {
    found.push_back({opcode::close, broken.reason});
  }
  return found;
}

/// A header that is accepted can be written out again, as a proxy does.
void check_head(std::string_view input, bool is_request) {
  const std::string text = (is_request ? "GET /" : "HTTP/1.1 20") + std::string(input) + "\r\n\r\n";
  std::string method;
  std::string target;
  field_list headers;
  try {
    const parsed_head head = is_request ? parse_request_head(text, method, target, headers)
                                        : parse_response_head(text, headers);
    require(!head.is_chunked || !head.length);
    for (const field& each : headers.all())
      require(is_token(each.name) && !has_control_character(each.value));
  } catch (const refusal& refused) {
    require(refused.status >= 400);
  }
}

void check_url(std::string_view input) {
  const auto found = url::parse("https://a/b/c?d")->resolve(input);
  if (!found) return;
  const std::string whole = found->origin() + found->target;
  require(found->target.starts_with('/') &&
          std::ranges::all_of(whole, [](char each) { return each > ' ' && each < 127; }));
  const url again = url::parse(whole).value();
  require(again.origin() + again.target == whole);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  const std::size_t step = 1 + data[0] / 32U;
  switch (data[0] % 6) {
    case 0:
      require(chunked_body(input, size) == chunked_body(input, step));
      break;
    case 1:
      require(messages(input, size) == messages(input, step));
      break;
    case 2:
    case 3:
      check_head(input, data[0] % 6 == 2);
      break;
    case 4:
      check_url(input);
      break;
    default:
      if (const auto range = range_in("bytes=" + std::string(input), 100))
        require(range->size <= 100 && range->first <= 100 - range->size);
  }
  return 0;
}
