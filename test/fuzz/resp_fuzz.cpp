// The RESP parser must not crash, and must find the same commands however its input is split.
#include "kv/protocol/resp_parser.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

using weft::kv::resp_parser;

std::vector<std::vector<std::string>> parse_all(std::string_view input, std::size_t step) {
  std::vector<std::vector<std::string>> found;
  resp_parser parser;
  for (std::size_t start = 0, end = 0; end < input.size();) {
    end = std::min(end + step, input.size());
    for (;;) {
      // An exact copy, so that AddressSanitizer sees a read past the end or of an earlier copy.
      const std::vector<char> arrived(input.begin() + start, input.begin() + end);
      const auto reached = parser.parse({arrived.data(), arrived.size()});
      if (reached == resp_parser::status::incomplete) break;
      if (reached == resp_parser::status::malformed) {
        found.push_back({"malformed", parser.complaint()});
        return found;
      }
      if (parser.length() == 0 || parser.length() > arrived.size()) std::abort();
      found.emplace_back(parser.words().begin(), parser.words().end());
      start += parser.length();
    }
  }
  return found;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  if (parse_all(input, size) != parse_all(input, 1 + data[0] % 16U)) std::abort();
  return 0;
}
