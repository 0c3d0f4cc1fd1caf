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
  require(detail::is_method(method), "a method is one word in capitals, such as DELETE");
  require(pattern.starts_with('/'), "a pattern begins with /");
  require(pattern.find('?') == std::string_view::npos,
          "a pattern has no query; the handler reads it with request::query");

  route added{
      .method = std::string(method), .text = std::string(pattern), .handle = std::move(handle)};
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

router& router::add(std::string_view method, std::string_view pattern, streamed body,
                    handler handle) {
  add(method, pattern, std::move(handle));
  routes_.back().body = body;
  streams_any_ = true;
  return *this;
}

router& router::wrap(wrapper around) {
  wrappers_.push_back(std::move(around));
  return *this;
}

bool router::match(const route& candidate, request& incoming) {
  incoming.parts_.parameters.clear();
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
      incoming.parts_.parameters.push_back({wanted.text, detail::decoded(text)});
    }
  }
  return path.empty();
}

const router::route* router::find(std::string_view method, request& incoming) const {
  for (const route& candidate : routes_) {
    // A route for every method must not take HEAD away from an earlier one for GET.
    const bool takes_method = candidate.method == method || candidate.method == "*";
    if (takes_method && match(candidate, incoming)) {
      return candidate.method == "*" && method == "HEAD" ? find("GET", incoming) : &candidate;
    }
  }
  if (method == "HEAD") return find("GET", incoming);
  const bool falls_back =
      fallback_ && incoming.header("Content-Type").value_or("").starts_with(fallback_type_);
  return falls_back ? &*fallback_ : nullptr;
}

void router::fall_back(std::string_view content_type, streamed body, handler handle) {
  fallback_type_ = content_type;
  fallback_ = {.method = "*", .text = {}, .handle = std::move(handle), .body = body};
  streams_any_ = true;
}

std::optional<streamed> router::streaming_for(request& incoming) const {
  const route* const found = streams_any_ ? find(incoming.method(), incoming) : nullptr;
  return found != nullptr ? found->body : std::nullopt;
}

void router::operator()(request& incoming, response& reply) const {
  const route* const found = find(incoming.method(), incoming);
  if (found != nullptr) {
    incoming.parts_.route = found->text;
    incoming.parts_.meter = found->meter;
    if (found->body && incoming.parts_.stream == nullptr) {
      throw std::logic_error(
          "a route can stream its body only if serve is given the router itself: use router::wrap");
    }
  }
  run_from(0, found, incoming, reply);
}

void router::run_from(std::size_t step, const route* found, request& incoming,
                      response& reply) const {
  reply.parts_.wrappers_headers = reply.parts_.headers.size();
  if (step < wrappers_.size()) {
    wrappers_[step](incoming, reply, [&] { run_from(step + 1, found, incoming, reply); });
  } else if (found != nullptr) {
    found->handle(incoming, reply);
  } else {
    refuse(incoming, reply);
  }
}

void router::refuse(request& incoming, response& reply) const {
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
