#include "model.hpp"

#include "common/http_reply.hpp"

#include <fmt/format.h>

#include <array>

namespace weft::soak {
namespace {

std::string get_of(std::string_view target) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: soak\r\n\r\n", target);
}

/// Reads one reply, which must have `status` and a Content-Length, and returns its body.
std::string read_response(wire& from, int status) {
  using outcome = tools::http_reply::outcome;
  const std::string expected = fmt::format("HTTP/1.1 {} ", status);
  for (;; from.receive_more()) {
    // The reader passes over interim replies, so the first line is checked here.
    const std::string_view input = from.unread();
    const std::size_t first_end = input.find("\r\n");
    if (first_end == std::string_view::npos) continue;
    expect_answer(input.starts_with(expected), input.substr(0, first_end), expected);

    const tools::http_reply reply = tools::read_http_reply(input);
    if (reply.state == outcome::incomplete) continue;
    expect_answer(reply.state == outcome::complete && !reply.chunked, input,
                  "a reply with a valid Content-Length");
    return from.read(reply.size).substr(reply.body_offset);
  }
}

void expect_body(wire& from, const std::string& expected) {
  const std::string body = read_response(from, 200);
  expect_answer(body == expected, body, expected);
}

class http_model final : public model {
 public:
  http_model(unsigned client, dice& random, shared_counter& total)
      : client_(client), random_(random), total_(total) {}

  request any() override {
    switch (random_.below(8)) {
      case 0:
        return {get_of("/"), [](wire& from) { expect_body(from, "ok"); }};
      case 1:
        return {get_of("/nowhere"), [](wire& from) { read_response(from, 404); }};
      case 2:
      case 3:
        return disposable();
      case 4:
        return peek(random_.below(keys));
      case 5:
        return tally(random_.below(keys));
      default:
        return count(random_.below(keys));
    }
  }

  request disposable() override {
    if (random_.below(3) == 0) {
      // The spin is often long enough for the core to count as stuck, so that its fibers are
      // rescued.
      return {get_of(fmt::format("/spin?us={}", random_.below(800))),
              [](wire& from) { expect_body(from, "ok"); }};
    }
    if (random_.below(3) == 0) {
      // All clients share this key, so its calls and reads wait for one another.
      return {get_of(fmt::format("/{}/busy?us={}", random_.below(2) == 0 ? "tally" : "peek",
                                 random_.below(200))),
              [](wire& from) { read_response(from, 200); }};
    }
    return {get_of("/count/total"),
            [check = total_.increment()](wire& from) { check(read_response(from, 200)); }};
  }

  batch flood() override {
    return batch(120, {get_of("/metrics"), [](wire& from) {
                         const std::string body = read_response(from, 200);
                         expect_answer(body.starts_with("# ") && body.ends_with('\n'), body,
                                       "metrics");
                       }});
  }

  batch audit() override {
    batch requests;
    for (unsigned key = 0; key < keys; ++key) {
      requests.insert(requests.end(), {count(key), tally(key), peek(key)});
    }
    return requests;
  }

 private:
  static constexpr unsigned keys = 16;

  request count(unsigned key) {
    return {get_of(fmt::format("/count/{}-{}", client_, key)),
            [this, key](wire& from) { expect_body(from, std::to_string(++counts_[key])); }};
  }

  request tally(unsigned key) {
    return {get_of(fmt::format("/tally/{}-{}", client_, key)),
            [this, key](wire& from) { expect_body(from, std::to_string(++tallies_[key])); }};
  }

  request peek(unsigned key) {
    return {get_of(fmt::format("/peek/{}-{}", client_, key)),
            [this, key](wire& from) { expect_body(from, std::to_string(tallies_[key])); }};
  }

  unsigned client_;
  dice& random_;
  shared_counter& total_;
  std::array<std::uint64_t, keys> counts_{};
  std::array<std::uint64_t, keys> tallies_{};
};

}  // namespace

std::unique_ptr<model> make_http_model(unsigned client, dice& random, shared_counter& total) {
  return std::make_unique<http_model>(client, random, total);
}

}  // namespace weft::soak
