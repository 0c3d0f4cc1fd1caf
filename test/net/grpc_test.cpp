// Our gRPC client against our server.
#include <weft/reactor/runtime.hpp>
#include "support/http2.hpp"
#include "support/variants.hpp"

namespace weft::test {
namespace {

/// `more` may add to the usual methods before they are served.
struct rpc_server {
  explicit rpc_server(const std::function<void(grpc::server&, http::router&)>& more = {}) {
    if (more) more(service.methods, routes);
    address = server.emplace(routes).address();
  }

  http::router routes;
  rpc::service service{routes};
  std::optional<web_server> server;
  std::string address;
};

/// It has the two members of a protobuf message that `grpc::codec` uses.
struct digit_message {
  bool SerializeToString(std::string* bytes) const {
    *bytes = std::to_string(value);
    return value < 10;
  }

  bool ParseFromString(const std::string& bytes) {
    value = bytes.size() == 1 ? bytes[0] - '0' : -1;
    return value >= 0;
  }

  int value = 0;
};

TEST_CASE("gRPC: all four kinds of call, with statuses and metadata", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    const rpc_server server;
    grpc::client client({" " + server.address + "\n"});
    in_parallel(2, [&](unsigned /*index*/) { rpc::check_calls(client); });
  });
}

TEST_CASE("gRPC: a cancellation reaches a handler two services away", "[net]") {
  NEEDS_HTTP2();
  on_all_variants([] {
    const rpc_server last;
    grpc::client to_last({last.address});
    constexpr grpc::method<> pass{"/test.Middle/Pass"};
    const rpc_server middle([&](grpc::server& methods, auto& /*routes*/) {
      methods.unary(pass, [&](const std::string& text, auto& /*call*/) {
        return to_last.call(rpc::hang, text).value();
      });
    });
    grpc::client client({middle.address});
    auto caller = spawn(starting_on(1), [&] { return client.call(pass, "").error(); });
    poll_until([&] { return last.service.hanging == 1; });
    caller.cancel();
    EXPECT(caller.join() == grpc::code::cancelled);
    poll_until([&] { return last.service.cancelled == 1; });
  });
}

TEST_CASE("gRPC: an upload that its client was cancelled in never looks complete", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    constexpr grpc::method<> store{"/test.Store/Put"};
    std::atomic<int> parts = 0;
    std::atomic<int> endings = 0;
    const rpc_server server([&](grpc::server& methods, auto& /*routes*/) {
      methods.bidirectional(store, [&](auto& call) {
        auto part = call.read();
        for (; part && *part; part = call.read()) ++parts;
        EXPECT(part.error() == grpc::code::cancelled);
        ++endings;
      });
    });
    grpc::client client({server.address});
    auto upload = client.open(store).value();
    auto writer = spawn([&] {
      while (upload.write("a part")) yield();
      upload.finish_writing();
    });
    poll_until([&] { return parts > 0; });
    writer.cancel();
    writer.join();
    poll_until([&] { return endings == 1; });
    try {
      upload.read().value();
    } catch (const grpc::error& thrown) {
      EXPECT(thrown.status() == grpc::code::cancelled &&
             thrown.code() != std::errc::operation_canceled);
      ++endings;
    }
    EXPECT_EQ(endings.load(), 2);
  });
}

TEST_CASE("gRPC: bad messages, names and metadata get a status that names the cause", "[net]") {
  NEEDS_HTTP2();
  on_plain_runtime([] {
    constexpr grpc::method<digit_message> twice{"/test.Typed/Twice"};
    constexpr grpc::method<digit_message> with_gap{"/test.Typed/WithGap"};
    constexpr grpc::method<> careless{"/test.Typed/Careless"};
    const rpc_server server([&](grpc::server& methods, http::router& routes) {
      methods.unary(twice, [](const digit_message& given, auto& /*call*/) {
        return digit_message{given.value * 2};
      });
      methods.server_streaming(with_gap, [](const digit_message& given, auto& call) {
        for (const int each : {given.value, 10}) static_cast<void>(call.write({each}));
      });
      methods.bidirectional(careless, [](auto& call) { static_cast<void>(call.read()); });
      EXPECT_THROWS(std::invalid_argument, methods.bidirectional(careless, [](auto&) {}));
      EXPECT_THROWS(std::invalid_argument,
                    methods.bidirectional(grpc::method<>{"Chat"}, [](auto&) {}));
      routes.wrap([](http::request& request, http::response& reply, http::router::next_step next) {
        request.header("intruder") ? reply.fail(401, "log in first") : next();
      });
    });
    grpc::client client({server.address}, {.message_bytes = 1000});
    EXPECT_EQ(client.call(twice, {4})->value, 8);
    EXPECT(client.call(with_gap, {4}).error() == grpc::code::internal);
    EXPECT_EQ(client.call(twice, {5}).error().message, "a message could not be serialised");
    EXPECT_EQ(client.call(grpc::method<>{twice.path}, "junk").error().message,
              "a message could not be parsed");
    EXPECT_EQ(client.call(rpc::echo, std::string(1001, 'a')).error().message,
              "a message has 1001 bytes, and the limit is 1000");
    EXPECT(client.call(careless, std::string((4U << 20) + 1, 'a')).error() ==
           grpc::code::resource_exhausted);
    EXPECT(client.call(rpc::spell, "ab").error() == grpc::code::internal);
    EXPECT(client.call(rpc::fail, std::string(100'000, '%')).error() == grpc::code::not_found);
    EXPECT(client.call(rpc::echo, "", {.metadata = {{"intruder", "yes"}}}).error() ==
           grpc::code::unauthenticated);
    for (const http::field& each :
         {http::field{"a b", ""}, {"a", "b\r\nc: d"}, {"Grpc-Status", "0"}})
      EXPECT(client.call(rpc::echo, "", {.metadata = {each}}).error() ==
             grpc::code::invalid_argument);
    for (const char* each : {"", "orders", "http://orders:80"})
      EXPECT_THROWS(std::invalid_argument, grpc::client({each}));

    const std::string url = fmt::format("http://{}{}", server.address, rpc::echo.path);
    EXPECT_EQ(http::client().post(url, "", "application/grpc")->status(), 505);
    http::client plain(by_http2());
    EXPECT_EQ(plain.post(url, "", "text/plain")->status(), 415);
    EXPECT(
        plain.post(url, std::string("\0\0\0\0\2a", 6), "application/grpc")->header("grpc-status") ==
        "13");
    EXPECT(plain
               .fetch({.method = "POST",
                       .url = url,
                       .headers = {{"content-type", "application/grpc"}, {"grpc-encoding", "gzip"}},
                       .body = std::string("\1\0\0\0\1a", 6)})
               ->header("grpc-status") == "12");
  });
}

TEST_CASE("gRPC: the health service follows its switches, readiness and the drain", "[net]") {
  NEEDS_HTTP2();
  on_main_variants([] {
    constexpr grpc::method<> check{"/grpc.health.v1.Health/Check"};
    const std::string service = "\x0a\x0ctest.Service";
    const std::string serving = "\x08\x01";
    const std::string not_serving = "\x08\x02";
    rpc_server server;
    grpc::client client({server.address});
    EXPECT_EQ(client.call(check, "").value(), serving);
    EXPECT(client.call(check, "\x0a\x01x").error() == grpc::code::not_found);
    EXPECT(client.call(check, "\x0a\x09x").error() == grpc::code::internal);

    auto watch = client.open_with(grpc::method<>{"/grpc.health.v1.Health/Watch"}, service).value();
    EXPECT(*watch.read() == serving);
    for (const bool is_on : {false, true}) {
      server.service.methods.set_serving("test.Service", is_on);
      EXPECT(*watch.read() == (is_on ? serving : not_serving));
    }
    for (const bool is_on : {false, true}) {
      set_ready(is_on);
      EXPECT(*watch.read() == (is_on ? serving : not_serving));
    }
    server.server.reset();
    EXPECT(*watch.read() == not_serving);
    EXPECT(watch.read().error() == grpc::code::unavailable);
  });
}

}  // namespace
}  // namespace weft::test
