#include <weft/net/tls/listen_options.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/core/log.hpp>
#include <weft/core/spawn.hpp>
#include <weft/reactor/signals.hpp>

#include <csignal>
#include <stdexcept>

namespace weft::tls {
namespace {

struct reload_job {
  const char* subject;
  std::function<void()> run;
};

/// Runs its jobs at each SIGHUP, for as long as it lives.
class reloader {
 public:
  explicit reloader(std::vector<reload_job> jobs)
      : jobs_(std::move(jobs)), fiber_(spawn({.name = "reloading"}, [this] {
          while (hang_ups_.receive()) reload();
        })) {}

 private:
  void reload() const {
    for (const reload_job& job : jobs_) {
      try {
        job.run();
        log::info("reloaded the {}", job.subject);
      } catch (const std::exception& failure) {
        log::error("the old {} stay in force: {}", job.subject, failure.what());
      }
    }
  }

  std::vector<reload_job> jobs_;
  signal_listener hang_ups_{SIGHUP};
  task<> fiber_;
};

/// An empty name is most likely a variable that was not set, and must not turn TLS off in silence.
std::string file_name(std::string_view text) {
  if (text.empty()) throw std::invalid_argument("the name of a PEM file");
  return std::string(text);
}

}  // namespace

listen_options::listen_options(command_line& options, std::uint16_t default_port,
                               server_options defaults)
    : where_(options, default_port), settings_(std::move(defaults)) {
  options.repeatable(
      "--tls-cert", "FILE",
      [this](std::string_view text) { certificate_files_.push_back(file_name(text)); },
      "Speak TLS with this certificate and its chain, in PEM; may be repeated; SIGHUP reloads");
  options.repeatable(
      "--tls-key", "FILE", [this](std::string_view text) { key_files_.push_back(file_name(text)); },
      "The private key of each --tls-cert, in PEM");
  options.option(
      "--tls-client-ca", "FILE",
      [this](std::string_view text) { settings_.client_roots_file = file_name(text); },
      "Let in only clients whose certificates lead to one in this file");
}

server_options listen_options::chosen() const {
  if (certificate_files_.size() != key_files_.size()) {
    throw std::invalid_argument("give one --tls-key for each --tls-cert");
  }
  server_options all = settings_;
  for (std::size_t index = 0; index < key_files_.size(); ++index) {
    all.identities.push_back({certificate_files_[index], key_files_[index]});
  }
  if (all.identities.empty() && !all.client_roots_file.empty()) {
    throw std::invalid_argument("--tls-client-ca needs --tls-cert and --tls-key");
  }
  return all;
}

net::entrance listen_options::listen(std::function<void()> reload_more) const {
  weft::detail::require_fiber("tls::listen_options::listen()");
  std::optional<server> secured;
  std::vector<reload_job> jobs;
  if (server_options settings = chosen(); !settings.identities.empty()) {
    jobs.push_back(
        {"certificates", [same = secured.emplace(std::move(settings))] { same.reload(); }});
  }
  if (reload_more) jobs.push_back({"settings", std::move(reload_more)});
  if (jobs.empty()) return where_.listen();

  // SIGHUP is caught before anybody is told that the server listens.
  const auto reloading = std::make_shared<reloader>(std::move(jobs));
  net::entrance door = secured ? secured->secure(where_.listen()) : where_.listen();
  door.handshake = [reloading, handshake = std::move(door.handshake)](net::connection& client) {
    return !handshake || handshake(client);
  };
  return door;
}

}  // namespace weft::tls
