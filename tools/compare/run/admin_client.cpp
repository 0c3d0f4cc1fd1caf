#include "compare/run/admin_client.hpp"

#include "common/http_reply.hpp"
#include "common/interruption.hpp"
#include "compare/load/client.hpp"
#include "compare/run/server_metrics.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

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

/// What `/steal` answers.
struct mode_report {
  std::string present;
  std::string lasting;
  std::uint64_t requests = 0;
};

mode_report ask_about_mode(const net::address& admin, const std::string& request) {
  const std::string reply = ask_admin(admin, request);
  const auto word_after = [&](std::string_view lead) {
    const std::size_t start = reply.find(lead);
    if (start == std::string::npos) {
      throw std::runtime_error(fmt::format("{} is not a weft admin endpoint", admin.to_string()));
    }
    const std::string rest = reply.substr(start + lead.size());
    return rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"));
  };
  return {word_after("\r\n\r\n"), word_after("\r\nWeft-Lasting-Mode: "),
          std::strtoull(word_after("\r\nWeft-Mode-Requests: ").c_str(), nullptr, 10)};
}

[[noreturn]] void give_way_to_operator() {
  throw std::runtime_error("somebody else has set the service's mode, and their choice stays");
}

}  // namespace

std::string metrics_at(const net::address& admin) {
  std::string metrics = ask_admin(admin, "GET /metrics");
  if (cores_in(metrics) == 0) {
    throw std::runtime_error(fmt::format("{} is not a weft admin endpoint", admin.to_string()));
  }
  return metrics;
}

mode_trials::mode_trials(const net::address& admin) : admin_(admin) {
  const mode_report found = ask_about_mode(admin, "GET /steal");
  if (found.present != found.lasting) {
    throw std::runtime_error(fmt::format(
        "the service is trying out the mode {}: wait until that ends, or PUT /steal?for=0",
        found.present));
  }
  requests_seen_ = found.requests;
}

mode_trials::~mode_trials() {
  const tools::uninterruptible clearing_up;
  try {
    if (ask_about_mode(admin_, "GET /steal").requests == requests_seen_)
      ask_admin(admin_, "PUT /steal?for=0");
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "weft-compare: %s. The mode will go back by itself.\n",
                                   failure.what()));
  }
}

void mode_trials::require_undisturbed() const {
  if (ask_about_mode(admin_, "GET /steal").requests != requests_seen_) give_way_to_operator();
}

void mode_trials::try_out(steal_mode mode, duration length) {
  require_undisturbed();
  // Once the request is sent, the destructor has to know of it.
  const tools::uninterruptible until_answered;
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(length).count();
  const mode_report found =
      ask_about_mode(admin_, fmt::format("PUT /steal?for={}ms {}", milliseconds, to_string(mode)));
  if (std::exchange(requests_seen_, found.requests) + 1 != found.requests) give_way_to_operator();
}

}  // namespace weft::compare
