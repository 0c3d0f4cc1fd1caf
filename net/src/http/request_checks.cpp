#include "net/src/http/request_checks.hpp"

#include "net/src/http/refusal.hpp"
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

namespace weft::http::detail {

void check_target_and_host(request_parts& asked) {
  const auto hosts = asked.fields.count("Host");
  if (hosts > 1 || (hosts == 0 && asked.is_http11)) {
    throw refusal{400, "an HTTP/1.1 request needs exactly one Host header"};
  }
  if (hosts == 1 && !is_host_and_port(asked.fields.first("Host").value_or(""))) {
    throw refusal{400, "the Host header is not a host with an optional port"};
  }
  const auto [authority, path, query] = split_target(asked.target);
  const std::string_view whole = asked.target;
  const bool has_form_of_its_method = (asked.method == "OPTIONS" && whole == "*") ||
                                      (asked.method == "CONNECT" && is_host_and_port(whole) &&
                                       whole.find(':') != std::string_view::npos);
  if (!path.starts_with('/') && !has_form_of_its_method) {
    throw refusal{400, "the target must be a path that begins with /, or a whole URL"};
  }
  if (has_broken_escape(path)) {
    throw refusal{400, "a % in the path must be followed by two hexadecimal digits"};
  }
  // It would cut the path short in any C function that a handler gives it to.
  if (path.find("%00") != std::string_view::npos)
    throw refusal{400, "the path must not hold a zero byte"};
  if (!authority) return;
  if (!is_host_and_port(*authority)) {
    throw refusal{400, "the target's URL does not have a host with an optional port"};
  }
  // The URL's host is the one that counts, as it did for any proxy in front.
  asked.fields.set("Host", *authority);
}

bool asks_to_continue(const request_parts& asked) {
  const auto expectation = asked.fields.first("Expect");
  if (expectation && !same_ignoring_case(*expectation, "100-continue"))
    throw refusal{417, "the only expectation known here is 100-continue"};
  return expectation && asked.is_http11;
}

}  // namespace weft::http::detail
