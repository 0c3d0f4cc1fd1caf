#include "net/src/admin/admin_routes.hpp"

#include <weft/core/detail/panic.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/metrics.hpp>
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"
#include "reactor/src/observe/runtime_metrics.hpp"
#include "reactor/src/runtime/runtime_access.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/trim.hpp>

#include <array>
#include <charconv>
#include <optional>
#include <stdexcept>

namespace weft::admin {
namespace {

using detail::cluster;
using detail::runtime_access;
using http::detail::same_ignoring_case;
using phase = detail::service_state::phase;

/// Null, with the reply set, before the cores have started and after they have stopped.
std::shared_ptr<cluster> running_cores(const runtime& subject, http::response& reply) {
  auto cores = runtime_access::cores_of(subject);
  if (!cores) reply.fail(503, "the runtime is not running");
  return cores;
}

phase phase_of(cluster& cores) noexcept {
  if (cores.submitted_root().level() == detail::stop_level::cancel) return phase::draining;
  return cores.loop(0).diagnostics().service().present();
}

std::optional<steal_mode> mode_named(const std::string& text) {
  for (const steal_mode each : {steal_mode::off, steal_mode::queue, steal_mode::on}) {
    if (same_ignoring_case(boost::trim_copy(text), to_string(each))) return each;
  }
  return std::nullopt;
}

/// Reads a time of up to a day, such as "90s" or "1.5 m".
std::optional<duration> span_named(const std::string& untrimmed) {
  constexpr std::array<std::pair<const char*, double>, 4> units{
      {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}}};
  const std::string text = boost::trim_copy(untrimmed);
  double number = -1;
  const char* const rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  for (const auto& [unit, in_seconds] : units) {
    const std::chrono::duration<double> span(number * in_seconds);
    const bool named = same_ignoring_case(boost::trim_copy(std::string(rest)), unit) ||
                       (number == 0 && *rest == '\0');
    if (named && number >= 0 && span <= std::chrono::days(1)) {
      return std::chrono::duration_cast<duration>(span);
    }
  }
  return std::nullopt;
}

void write_mode(const detail::steal_switch& steal, http::response& reply) {
  const auto [present, lasting, requests] = steal.read();
  reply.add_header("Weft-Lasting-Mode", to_string(lasting));
  reply.add_header("Weft-Mode-Requests", std::to_string(requests));
  reply.print("{}\n", to_string(present));
}

}  // namespace

routes::routes(const runtime& subject, duration hung_after)
    : subject_(subject), hung_after_(hung_after) {
  using http::request;
  using http::response;
  paths_
      .get("/",
           [](const request& /*asked*/, response& reply) {
             reply.write("GET /metrics, /fibers, /healthz, /readyz or /steal, or PUT /steal\n");
           })
      .get("/metrics",
           [this](const request& /*asked*/, response& reply) {
             const auto cores = running_cores(subject_, reply);
             if (!cores) return;
             reply.add_header("Content-Type", metrics::content_type);
             reply.write(metrics_text(*cores));
           })
      .get("/fibers",
           [this](const request& /*asked*/, response& reply) {
             if (!running_cores(subject_, reply)) return;
             // A dump can take seconds, and the probes of health must not wait for it.
             reply.write(blocking([this] { return subject_.dump_fibers(); }).value());
           })
      .get("/healthz", [this](const request& /*asked*/, response& reply) { health(reply); })
      .get("/readyz", [this](const request& /*asked*/, response& reply) { readiness(reply); })
      .get("/steal",
           [this](const request& /*asked*/, response& reply) {
             if (const auto cores = running_cores(subject_, reply))
               write_mode(cores->steal(), reply);
           })
      .add("PUT", "/steal",
           [this](const request& asked, response& reply) { change_mode(asked, reply); });
}

void routes::operator()(http::request& request, http::response& reply) const {
  paths_(request, reply);
}

void routes::health(http::response& reply) const {
  const auto cores = runtime_access::cores_of(subject_);
  // A program that is starting may load its data without a pause.
  const duration patience =
      cores && phase_of(*cores) == phase::starting ? 10 * hung_after_ : hung_after_;
  for (unsigned core = 0; cores && core < cores->size(); ++core) {
    const time_point since = cores->loop(core).busy_since();
    if (since > now() - patience) continue;
    const std::chrono::duration<double> length = now() - since;
    return reply.fail(
        503, fmt::format("core {} has not polled for {:.1f} s: see /fibers", core, length.count()));
  }
  reply.write("ok\n");
}

void routes::readiness(http::response& reply) const {
  constexpr std::array names{"starting", "ready", "not ready", "draining"};
  const auto cores = running_cores(subject_, reply);
  if (!cores) return;
  const phase present = phase_of(*cores);
  reply.set_status(present == phase::ready ? 200 : 503);
  reply.print("{}\n", names.at(static_cast<std::size_t>(present)));
}

void routes::change_mode(const http::request& request, http::response& reply) {
  // A mistyped query must not make a change last that was meant to expire.
  std::string_view query = http::detail::split_target(request.target()).query;
  std::optional<duration> span;
  if (!query.empty()) {
    if (same_ignoring_case(http::detail::cut(query, '='), "for"))
      span = span_named(http::detail::decoded(query, ' '));
    if (!span)
      return reply.fail(400, "the only query is for=TIME, such as 500ms, 30s, 10m or up to 24h");
  }
  const std::optional<steal_mode> mode = mode_named(request.body());
  if (!mode && span != duration::zero())
    return reply.fail(400, "the body must be off, queue or on");
  const auto cores = running_cores(subject_, reply);
  if (!cores) return;
  detail::steal_switch& steal = cores->steal();
  try {
    if (!mode || span == duration::zero()) {
      steal.end_trial();
    } else if (span) {
      steal.try_out(*mode);
      trial_ends_.arm_after(*span);
    } else {
      steal.set(*mode);
      detail::report(fmt::format("the admin endpoint has set stealing to {}", to_string(*mode)));
    }
  } catch (const std::logic_error& impossible) {
    return reply.fail(409, impossible.what());
  }
  write_mode(steal, reply);
}

/// This changes nothing if a lasting mode has been set since the trial began.
void routes::end_trial() {
  if (const auto cores = runtime_access::cores_of(subject_)) cores->steal().end_trial();
}

}  // namespace weft::admin
