// The gateway's options and its main fiber, which a simulation can run too.
#pragma once

#include "service.hpp"

namespace gateway {

class program {
 public:
  program() {
    options.option(
        "--upstream", "URL",
        [this](std::string_view text) { chosen_.upstream = upstream_from(text); },
        "Where requests go (required)");
    options.option(
        "--upstream-ca", "FILE", [this](std::string_view text) { chosen_.upstream_roots = text; },
        "Trust this PEM file, and not the system's roots");
    options.option("--tenants", chosen_.tenants_file,
                   "A file of lines NAME KEY RATE BURST (required); SIGHUP reloads");
    options.option("--timeout", chosen_.timeout_seconds,
                   "Seconds that the upstream may be silent (default: 30)", 1, 86'400);
    options.option("--body-mib", chosen_.body_mib, "The largest body of a request (default: 1024)",
                   0, 1U << 30);
  }

  void serve() const {
    if (!chosen_.upstream || chosen_.tenants_file.empty())
      throw std::invalid_argument("--upstream and --tenants are required (see --help)");
    if (chosen_.upstream_roots && (chosen_.upstream_roots->empty() || !chosen_.upstream->is_secure))
      throw std::invalid_argument("--upstream-ca needs a file, and an --upstream with https://");
    service passing(chosen_, *chosen_.upstream);
    http::router routes;
    routes.add("*", "/{path...}", http::streamed{.body_bytes = chosen_.body_mib << 20},
               [&](const auto& request, auto& reply) { passing.handle(request, reply); });
    http::serve(where_.listen([&] { passing.reload(chosen_.tenants_file); }),
                {.mobility = weft::mobile}, routes);
  }

  weft::command_line options{
      "Limits each tenant's rate, and passes its requests on to an upstream."};

 private:
  static http::url upstream_from(std::string_view text) {
    auto parsed = http::url::parse(text);
    if (!parsed || parsed->target != "/")
      throw weft::command_line::unquoted_refusal(
          "http://HOST[:PORT] or https://HOST[:PORT], without a path or a login");
    return *parsed;
  }

  settings chosen_;
  weft::tls::listen_options where_{options, 8443};
};

}  // namespace gateway
