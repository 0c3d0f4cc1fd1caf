#include <weft/net/http/router.hpp>

#include "net/src/http/route_meter.hpp"
#include "net/src/http/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace weft::http {
namespace {

/// Takes "/segment" off the front of `path`, and returns the segment.
std::string_view next_segment(std::string_view& path) noexcept {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

}  // namespace

router& router::add(std::string_view method, std::string_view pattern, handler handle) {
  const auto require = [pattern](bool condition, const char* rule) {
    if (!condition) throw std::invalid_argument(fmt::format("route \"{}\": {}", pattern, rule));
  };
  const auto is_lower_case = [](char each) { return each >= 'a' && each <= 'z'; };
  require(detail::is_token(method) && std::ranges::none_of(method, is_lower_case),
          "a method is one word in capitals, such as DELETE");
  require(pattern.starts_with('/'), "a pattern begins with /");
  require(pattern.find('?') == std::string_view::npos,
          "a pattern has no query; the handler reads it with request::query");

  route added{.method = std::string(method), .pattern = {}, .handle = std::move(handle)};
  std::set<std::string_view> names;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::string_view text = next_segment(rest);
    auto matches = segment::kind::literal;
    if (text.starts_with('{') && text.ends_with('}')) {
      matches = text.ends_with("...}") ? segment::kind::rest : segment::kind::one;
      text = text.substr(1, text.size() - (matches == segment::kind::rest ? 5 : 2));
      require(matches == segment::kind::one || rest.empty(), "{name...} must come last");
      require(!text.empty() && names.insert(text).second, "each {name} needs a name of its own");
    }
    require(text.find_first_of("{}") == std::string_view::npos, "{name} must be a whole segment");
    added.pattern.push_back({matches, std::string(text)});
  }
  added.meter = &detail::route_meter::of(method, pattern);
  routes_.push_back(std::move(added));
  return *this;
}

bool router::match(const route& candidate, request& incoming) {
  incoming.parameters_.clear();
  std::string_view path = incoming.path();
  for (const segment& wanted : candidate.pattern) {
    if (!path.starts_with('/')) return false;
    const std::string_view text = wanted.matches == segment::kind::rest
                                      ? std::exchange(path, {}).substr(1)
                                      : next_segment(path);
    if (wanted.matches == segment::kind::literal) {
      const bool escaped = text.find('%') != std::string_view::npos;
      if (escaped ? detail::decoded(text) != wanted.text : text != wanted.text) return false;
    } else {
      if (text.empty() && wanted.matches == segment::kind::one) return false;
      incoming.parameters_.push_back({wanted.text, detail::decoded(text)});
    }
  }
  return path.empty();
}

const router::route* router::find(std::string_view method, request& incoming) const {
  for (const route& candidate : routes_) {
    if (candidate.method == method && match(candidate, incoming)) return &candidate;
  }
  return method == "HEAD" ? find("GET", incoming) : nullptr;
}

void router::operator()(request& incoming, response& reply) const {
  if (const route* found = find(incoming.method(), incoming)) {
    incoming.meter_ = found->meter;
    found->handle(incoming, reply);
    return;
  }
  std::set<std::string_view> allowed;
  for (const route& candidate : routes_) {
    if (match(candidate, incoming)) allowed.insert(candidate.method);
  }
  if (allowed.empty()) {
    reply.fail(404, "nothing is at this path");
    return;
  }
  if (allowed.contains("GET")) allowed.insert("HEAD");
  reply.fail(405, "this path does not take that method");
  reply.add_header("Allow", fmt::to_string(fmt::join(allowed, ", ")));
}

}  // namespace weft::http
