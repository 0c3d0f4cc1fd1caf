#include "compare/run/admin_client.hpp"

#include "common/http_reply.hpp"
#include "common/interruption.hpp"
#include "compare/load/client.hpp"
#include "compare/run/server_metrics.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <stdexcept>

namespace weft::compare {
namespace {

/// Returns the whole reply. `request` is as `--http` takes it.
std::string ask_admin(const net::address& admin, const std::string& request) {
  const load asking{.name = {},
                    .description = {},
                    .classes = {parse_request(protocol::http, request)},
                    .expected = {"4XX", "5XX"}};
  try {
    std::string text(client(admin, asking).exchange({}));
    const tools::http_reply reply = tools::read_http_reply(text);
    if (reply.status == 200) return text;
    std::string cause(reply.body.substr(0, std::min<std::size_t>(reply.body.find('\n'), 200)));
    std::erase_if(cause, [](unsigned char each) { return each < ' ' || each > '~'; });
    throw std::runtime_error(fmt::format("it answered {} ({})", reply.status, cause));
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(fmt::format("cannot {} at the admin endpoint {}: {}",
                                         asking.classes[0].name, admin.to_string(),
                                         failure.what()));
  }
}

std::string lasting_mode_at(const net::address& admin) {
  constexpr std::string_view header = "\r\nWeft-Lasting-Mode: ";
  const std::string reply = ask_admin(admin, "GET /steal");
  const std::size_t start = reply.find(header);
  if (start == std::string::npos) {
    throw std::runtime_error(fmt::format("{} is not a weft admin endpoint", admin.to_string()));
  }
  const std::string rest = reply.substr(start + header.size());
  return rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
}

}  // namespace

std::string metrics_at(const net::address& admin) {
  std::string metrics = ask_admin(admin, "GET /metrics");
  if (cores_in(metrics) == 0) {
    throw std::runtime_error(fmt::format("{} is not a weft admin endpoint", admin.to_string()));
  }
  return metrics;
}

mode_trials::mode_trials(const net::address& admin)
    : admin_(admin), lasting_mode_(lasting_mode_at(admin)) {}

mode_trials::~mode_trials() {
  const tools::uninterruptible clearing_up;
  try {
    ask_admin(admin_, fmt::format("PUT /steal?for=0 {}", lasting_mode_));
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "weft-compare: %s. The mode will go back by itself.\n",
                                   failure.what()));
  }
}

void mode_trials::try_out(steal_mode mode, duration length) const {
  if (const std::string lasting = lasting_mode_at(admin_); lasting != lasting_mode_) {
    throw std::runtime_error(
        fmt::format("somebody else has set the service's mode to {}", lasting));
  }
  ask_admin(admin_, fmt::format("PUT /steal?for={}ms {}",
                                std::chrono::ceil<std::chrono::milliseconds>(length).count(),
                                to_string(mode)));
}

}  // namespace weft::compare
