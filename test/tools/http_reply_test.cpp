// The HTTP reply reader that the tools share, and what each tool makes of its findings.
#include "common/http_reply.hpp"
#include "bench/traffic.hpp"
#include "compare/load/wire.hpp"
#include "support/catch.hpp"

#include <stdexcept>
#include <string>

namespace weft::test {
namespace {

using http_reply_outcome = tools::http_reply::outcome;

/// Returns the message of the error that `read` throws, or nothing if it throws none.
std::string complaint_about_reply(const auto& read) {
  try {
    read();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

TEST_CASE("an HTTP reply is complete with its last byte, and no sooner", "[tools]") {
  const auto check = [](const std::string& head, const std::string& body, int status,
                        bool answers_head = false) {
    INFO(head);
    const std::string whole = head + body;
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const auto part = tools::read_http_reply({whole.data(), size}, answers_head);
      CHECK(part.state == http_reply_outcome::incomplete);
      CHECK(part.size == 0);
      CHECK(part.body_offset == (size < head.size() ? 0 : head.size()));
    }
    const std::string pipelined = whole + whole;
    const auto reply = tools::read_http_reply(pipelined, answers_head);
    CHECK(reply.state == http_reply_outcome::complete);
    CHECK(reply.size == whole.size());
    CHECK(reply.status == status);
    CHECK(std::string(reply.body) == body);
  };
  check("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nX-Content-Length: 9\r\n\r\n", "ok", 200);
  check("HTTP/1.0 404 Not Found\r\ncONTENT-lENGTH:\t4\r\n\r\n", "\r\n\r\n", 404);
  check("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n", "", 200, true);
  check("HTTP/1.1 304 Not Modified\r\nContent-Length: 4\r\n\r\n", "", 304);
  check("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", "", 204);
  check("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "a;x\r\n0123456789\r\n0\r\nA: b\r\n\r\n", 200);
}

TEST_CASE("the HTTP reply reader says what is wrong with a reply", "[tools]") {
  const auto state_of = [](const std::string& input) {
    return tools::read_http_reply(input).state;
  };
  CHECK(state_of("-") == http_reply_outcome::not_http);
  CHECK(state_of("HTTP/1.1 100 Continue\r\n\r\n+OK") == http_reply_outcome::not_http);
  CHECK(state_of("HTTP/1.1 200 OK\r\n\r\n") == http_reply_outcome::no_length);
  for (const std::string rest :
       {"", "1 OK", "1 99 Low", "1 200 OK\r\nContent-Length: -1", "1 200 OK\r\nContent-Length:",
        "1 200 OK\r\nContent-Length: 1073741825", "1 200 OK\r\nTransfer-Encoding: x\r\n\r\nz"}) {
    INFO(rest);
    CHECK(state_of("HTTP/1." + rest + "\r\n") == http_reply_outcome::malformed);
  }
}

TEST_CASE("weft-compare quotes the reply that it refuses", "[tools]") {
  const auto complaint = [](const char* reply, compare::protocol spoken = compare::protocol::http) {
    const compare::load offered{.name = {}, .description = {}, .classes = {}, .protocol = spoken};
    return complaint_about_reply(
        [&] { read_reply(offered, parse_request(spoken, "GET /"), reply); });
  };
  CHECK(
      complaint("HTTP/1.1 503 Busy\r\n") ==
      R"(the server answered "HTTP/1.1 503 Busy" to GET / (if that is normal, add --expect 503))");
  CHECK(complaint("-ERR\r\n") == R"(the server does not speak HTTP: it answered "-ERR" to GET /)");
  CHECK(complaint("HTTP/1.1 x\r\n") ==
        R"(the server gave the malformed answer "HTTP/1.1 x" to GET /)");
  CHECK(complaint("HTTP/1.1 200 OK\r\n\r\n").find("gave no length with") != std::string::npos);
  CHECK(complaint("$x\r\n", compare::protocol::redis) ==
        R"(the server gave the malformed answer "$x" to GET /)");
}

TEST_CASE("weft-bench accepts no HTTP reply but a 200 whose body is ok", "[tools]") {
  const auto complaint = [](const char* reply) {
    return complaint_about_reply([&] { bench::http_traffic(1).reply_size(reply); });
  };
  CHECK(complaint("HTTP/1.1 5") == R"(a wrong reply: "HTTP/1.1 5")");
  CHECK(complaint("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nn") == R"(a wrong reply: "n")");
  for (const char* bad :
       {"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok",
        "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: x\r\n",
        "HTTP/1.1 200 OK\r\n\r\nok"}) {
    CHECK(complaint(bad) == R"(a wrong reply: "HTTP/1.1 200 OK")");
  }
}

}  // namespace
}  // namespace weft::test
