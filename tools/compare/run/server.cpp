#include "compare/run/server.hpp"

#include "common/cpu_time.hpp"
#include "common/interruption.hpp"
#include "compare/load/client.hpp"
#include "compare/run/admin_client.hpp"
#include "compare/run/server_metrics.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace weft::compare {
namespace {

using namespace std::chrono_literals;

std::optional<net::address> announced_address(const std::string& output) {
  constexpr std::string_view lead = "listening on ";
  const std::size_t start = output.find(lead);
  const std::size_t end = output.find('\n', start);
  if (end == std::string::npos) return std::nullopt;
  const auto address =
      net::address::parse(output.substr(start + lead.size(), end - start - lead.size()));
  return address ? std::optional(*address) : std::nullopt;
}

}  // namespace

server::scratch::scratch() {
  std::string path = std::filesystem::temp_directory_path() / "weft-compare-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    throw std::system_error(last_os_error(), "cannot make a temporary folder");
  }
  folder = path;
}

server::scratch::~scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

server::server(const experiment& settings, steal_mode mode)
    : settings_(settings), address_(settings.address.value_or(net::address())) {
  if (settings.already_running()) return;
  if (settings.address && accepts_connections(address_)) {
    throw std::runtime_error(fmt::format(
        "something listens on {} already: stop it, or leave out the command to measure it as it is",
        address_.to_string()));
  }
  scratch_ = std::make_unique<scratch>();
  const config& chosen = settings.server;
  const std::chrono::microseconds rescue_after =
      std::chrono::ceil<std::chrono::microseconds>(chosen.rescue_after);
  tools::child_options options{
      .environment = {fmt::format("WEFT_STEAL={}", to_string(mode)),
                      "WEFT_ADMIN=off",  // Several servers may run at once.
                      fmt::format("WEFT_CORES={}", chosen.cores),
                      fmt::format("WEFT_METRICS_FILE={}/metrics", scratch_->folder.string())},
      .cpus = settings.server_cpus};
  // The other settings are passed only if they were changed, since the user's program may have
  // defaults of its own.
  const auto pass = [&](bool changed, std::string_view variable, const auto& value) {
    if (changed) options.environment.push_back(fmt::format("WEFT_{}={}", variable, value));
  };
  const config usual;
  pass(chosen.backend != usual.backend, "BACKEND", to_string(chosen.backend));
  pass(chosen.chaos, "CHAOS", 1);
  pass(chosen.rescue_after != usual.rescue_after, "RESCUE_US", rescue_after.count());
  pass(chosen.stall_after != usual.stall_after, "STALL_MS", chosen.stall_after / 1ms);
  pass(chosen.pin_threads, "CPUS", "all");
  pass(!chosen.cpus.empty(), "CPUS", cpu_list_text(chosen.cpus));
  pass(chosen.stack_size != usual.stack_size, "STACK_KIB", chosen.stack_size >> 10);
  child_ = std::make_unique<tools::child_process>(settings.command, options);
  await_listening();
}

void server::await_listening() {
  for (const time_point give_up = now() + settings_.start_timeout; now() < give_up;) {
    tools::throw_if_interrupted();
    check_alive();
    const auto where = settings_.address ? settings_.address : announced_address(child_->output());
    if (where && (!settings_.address || accepts_connections(*where))) {
      address_ = *where;
      return;
    }
    std::this_thread::sleep_for(2ms);
  }
  if (const auto other = announced_address(child_->output()); other && settings_.address) {
    throw std::runtime_error(fmt::format("{} says that it listens on {}, not on {}",
                                         settings_.command[0], other->to_string(),
                                         address_.to_string()));
  }
  const double seconds = std::chrono::duration<double>(settings_.start_timeout).count();
  throw std::runtime_error(
      settings_.address
          ? fmt::format("{} did not listen on {} within {} s (see --start-timeout){}",
                        settings_.command[0], address_.to_string(), seconds, last_words())
          : fmt::format(
                "{} did not print \"listening on ADDRESS\" within {} s: say where it listens "
                "with --connect or --port{}",
                settings_.command[0], seconds, last_words()));
}

std::string server::last_words() const {
  constexpr std::size_t most_shown = 400;
  const std::string errors = boost::trim_copy(child_->errors());
  if (errors.empty()) return {};
  return fmt::format(". It wrote: {}",
                     errors.substr(errors.size() - std::min(errors.size(), most_shown)));
}

void server::check_alive(duration patience) const {
  if (!child_) return;
  for (const time_point until = now() + patience; !child_->ended() && now() < until;) {
    std::this_thread::sleep_for(5ms);
  }
  if (const auto end = child_->ended()) {
    throw std::runtime_error(
        fmt::format("the server {} {}{}{}", settings_.command[0], end->describe(),
                    end->succeeded() ? " (it must stay in the foreground)" : "", last_words()));
  }
}

std::optional<duration> server::cpu_time() const {
  if (child_) return settings_.own_server ? child_->cpu_time() : tools::cpu_time_of(child_->pid());
  if (settings_.pid != 0) return tools::cpu_time_with_descendants(settings_.pid);
  return std::nullopt;
}

server::usage server::read_usage() const {
  usage used{.cpu_time = {}, .run_queue_wait = {}, .metrics = metrics()};
  const auto from_metrics = [&](std::string_view name) -> std::optional<duration> {
    const std::optional<double> seconds = counter_total(used.metrics, name);
    if (!seconds) return std::nullopt;
    return std::chrono::duration_cast<duration>(std::chrono::duration<double>(*seconds));
  };
  const pid_t process = child_ ? child_->pid() : settings_.pid;
  used.run_queue_wait = process != 0 ? tools::run_queue_wait_with_descendants(process)
                                     : from_metrics("run_queue_wait_seconds");
  used.cpu_time = process != 0 ? cpu_time() : from_metrics("process_cpu_seconds");
  return used;
}

std::string server::metrics() const {
  if (settings_.admin) return metrics_at(*settings_.admin);
  if (settings_.metrics_path.empty()) return {};
  const load asking{.name = {},
                    .description = {},
                    .classes = {parse_request(protocol::http, settings_.metrics_path)},
                    .http2 = settings_.http2,
                    .headers = settings_.loads.front().headers,
                    .tls = settings_.tls};
  return client(address_, asking).exchange({});
}

std::string server::stop() {
  check_alive();
  child_.reset();
  if (accepts_connections(address_)) {
    throw std::runtime_error(
        fmt::format("{} has left a server listening on {}: end that one, and give a command that "
                    "does not detach it",
                    settings_.command[0], address_.to_string()));
  }
  std::ostringstream text;
  text << std::ifstream(scratch_->folder / "metrics").rdbuf();
  return text.str();
}

}  // namespace weft::compare
