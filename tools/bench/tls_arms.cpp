#include "tls_arms.hpp"

#include <weft/net/tls/session.hpp>
#include "server_arms.hpp"
#include "supervision.hpp"

#include <fmt/format.h>

#include <fstream>

namespace weft::bench {
namespace {

struct pem_files {
  std::string certificate;
  std::string key;
};

/// They are made once for a run.
pem_files certificate_for(workbench& bench) {
  if (!tls::available()) throw unavailable("this build has no TLS");
  pem_files made{bench.scratch_folder() / "certificate.pem", bench.scratch_folder() / "key.pem"};
  if (std::filesystem::exists(made.certificate)) return made;
  const tools::child_process openssl({bench.locate({"openssl", origin::system, "version"}), "req",
                                      "-x509", "-newkey", "ec", "-pkeyopt",
                                      "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=localhost",
                                      "-keyout", made.key, "-out", made.certificate});
  await_success(openssl, "openssl", std::chrono::seconds(10));
  return made;
}

/// `locations` and `upstreams` are in nginx's own language.
server secure_nginx(const pem_files& files, const std::string& locations,
                    const std::string& upstreams = {}) {
  return nginx_server([=](workbench& /*bench*/, std::uint16_t port) {
    return fmt::format(
        "{} server {{ listen 127.0.0.1:{} ssl; ssl_protocols TLSv1.3; ssl_certificate \"{}\"; "
        "ssl_certificate_key \"{}\"; {} }}",
        upstreams, port, files.certificate, files.key, locations);
  });
}

server secure_weft(const char* name, const pem_files& files,
                   std::vector<std::string> options = {}) {
  options.insert(options.end(), {"--tls-cert", files.certificate, "--tls-key", files.key});
  return weft_server({name}, 1, steal_mode::off, options);
}

traffic secure_traffic(const pem_files& files) {
  traffic made = http_traffic(1);
  made.tls.emplace("localhost", files.certificate);
  return made;
}

measurement answering(tls_peer which, auto measure, bool reconnects = false) {
  return [=](workbench& bench) {
    const pem_files files = certificate_for(bench);
    const server target = which == tls_peer::weft
                              ? secure_weft("weft-httpd", files)
                              : secure_nginx(files, "location = / { return 200 ok; }");
    return measure(target, [&] {
      traffic made = secure_traffic(files);
      made.reconnects = reconnects;
      return made;
    })(bench);
  };
}

server gateway_to(std::uint16_t port, tls_peer which, workbench& bench) {
  const pem_files files = certificate_for(bench);
  if (which == tls_peer::nginx) {
    return secure_nginx(
        files,
        "location / { proxy_pass http://behind; proxy_http_version 1.1; proxy_set_header "
        "Connection \"\"; "
        "proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Host $host; "
        "proxy_set_header X-Forwarded-Proto $scheme; }",
        fmt::format("upstream behind {{ server 127.0.0.1:{}; keepalive 256; keepalive_requests "
                    "2000000000; }}",
                    port));
  }
  const std::string tenants = bench.scratch_folder() / "tenants";
  std::ofstream(tenants) << "bench secret 1e9 1e9\n";
  return secure_weft(
      "weft-gateway", files,
      {"--tenants", tenants, "--upstream", fmt::format("http://127.0.0.1:{}", port)});
}

}  // namespace

measurement https_requests(tls_peer which) {
  return answering(which, under_load);
}

measurement https_handshakes(tls_peer which) {
  return answering(which, under_load, true);
}

measurement idle_https(tls_peer which) {
  return answering(which, holding_connections);
}

measurement through_gateway(tls_peer which) {
  return in_front_of(weft_server({"weft-httpd"}), [which](std::uint16_t port) -> measurement {
    return [which, port](workbench& bench) {
      return under_load(gateway_to(port, which, bench), [files = certificate_for(bench)] {
        traffic made = secure_traffic(files);
        made.batches = {"GET / HTTP/1.1\r\nHost: localhost\r\nX-Api-Key: secret\r\n\r\n"};
        return made;
      })(bench);
    };
  });
}

}  // namespace weft::bench
