// What the gateway does with a request.
#pragma once

#include <weft/weft.hpp>
#include "tenants.hpp"

#include <strings.h>
#include <cmath>

namespace gateway {

namespace http = weft::http;

struct settings {
  std::optional<http::url> upstream;
  std::optional<std::string> upstream_roots;
  std::string tenants_file;
  unsigned timeout_seconds = 30;
  std::uint64_t body_mib = 1024;
};

class service {
 public:
  explicit service(const settings& chosen, http::url upstream)
      : upstream_(std::move(upstream)),
        tenants_(read_tenants(chosen.tenants_file)),
        client_({.tls = upstream_.is_secure
                            ? std::optional(weft::tls::client(
                                  {.roots_file = chosen.upstream_roots.value_or("")}))
                            : std::nullopt,
                 .connect_timeout = std::chrono::seconds(std::min(chosen.timeout_seconds, 10U)),
                 .silence_timeout = std::chrono::seconds(chosen.timeout_seconds)}) {}

  void reload(const std::string& tenants_file) { tenants_.publish(read_tenants(tenants_file)); }

  void handle(const http::request& request, http::response& reply) {
    const auto tenants = tenants_.get();
    const auto found = tenants->find(std::string(request.header("X-Api-Key").value_or("")));
    if (found == tenants->end()) return reply.fail(401, "X-Api-Key must be a tenant's key");
    const tenant& caller = found->second;
    const double wait =
        buckets_.call(caller.name, [&](buckets& part) { return part[caller.name].take(caller); });
    if (wait > 0) {
      reply.fail(429, "this tenant's rate is used up");
      return reply.add_header("Retry-After", fmt::format("{:.0f}", std::ceil(wait)));
    }
    pass_on(caller, request, reply);
  }

 private:
  using buckets = std::unordered_map<std::string, token_bucket>;

  void pass_on(const tenant& caller, const http::request& request, http::response& reply) {
    http::client_request outgoing = http::forwarded(request, upstream_);
    std::erase_if(outgoing.headers, [](const http::field& each) {
      return ::strcasecmp(each.name.c_str(), "X-Api-Key") == 0 ||
             ::strcasecmp(each.name.c_str(), "X-Tenant") == 0;
    });
    outgoing.headers.push_back({"X-Tenant", caller.name});

    auto answer = client_.open(std::move(outgoing));
    if (answer) {
      std::ignore = http::relay(*answer, reply);  // After a failure, the client has been told.
    } else if (answer.error() == http::errc::bad_method) {
      reply.fail(400, "a method is one word in capitals");
    } else {
      weft::log::warning("{} {} for {} has failed at the {}: {}", request.method(), request.path(),
                         caller.name, request.body_has_failed() ? "client" : "upstream",
                         answer.error().message());
      reply.fail(answer.error() == std::errc::timed_out ? 504 : 502, "the upstream has failed");
    }
  }

  http::url upstream_;
  weft::replicated<tenants_by_key> tenants_;
  weft::partitioned<buckets> buckets_{{.name = "buckets"}};
  http::client client_;
};

}  // namespace gateway
