// weft-gateway: an API gateway that limits each tenant's rate, and passes the requests on.
#include <weft/weft.hpp>
#include "tenants.hpp"

#include <strings.h>
#include <cmath>

namespace gateway {
namespace {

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

http::url upstream_from(std::string_view text) {
  auto parsed = http::url::parse(text);
  if (!parsed || parsed->target != "/")
    throw weft::command_line::unquoted_refusal(
        "http://HOST[:PORT] or https://HOST[:PORT], without a path or a login");
  return *parsed;
}

}  // namespace
}  // namespace gateway

int main(int argc, char** argv) {
  gateway::settings chosen;
  weft::command_line options(
      "Limits each tenant's rate, and passes its requests on to an upstream.");
  weft::tls::listen_options where(options, 8443, {.protocols = {"http/1.1", "http/1.0"}});
  options.option(
      "--upstream", "URL",
      [&](std::string_view text) { chosen.upstream = gateway::upstream_from(text); },
      "Where requests go (required)");
  options.option(
      "--upstream-ca", "FILE", [&](std::string_view text) { chosen.upstream_roots = text; },
      "Trust this PEM file, and not the system's roots");
  options.option("--tenants", chosen.tenants_file,
                 "A file of lines NAME KEY RATE BURST (required); SIGHUP reloads");
  options.option("--timeout", chosen.timeout_seconds,
                 "Seconds that the upstream may be silent (default: 30)", 1, 86'400);
  options.option("--body-mib", chosen.body_mib, "The largest body of a request (default: 1024)", 0,
                 1U << 30);

  return weft::run(options, argc, argv, [&] {
    if (!chosen.upstream || chosen.tenants_file.empty())
      throw std::invalid_argument("--upstream and --tenants are required (see --help)");
    if (chosen.upstream_roots && (chosen.upstream_roots->empty() || !chosen.upstream->is_secure))
      throw std::invalid_argument("--upstream-ca needs a file, and an --upstream with https://");
    gateway::service service(chosen, *chosen.upstream);
    weft::http::router routes;
    routes.add("*", "/{path...}", weft::http::streamed{.body_bytes = chosen.body_mib << 20},
               [&](const auto& request, auto& reply) { service.handle(request, reply); });
    weft::http::serve(where.listen([&] { service.reload(chosen.tenants_file); }),
                      {.mobility = weft::mobile}, routes);
  });
}
