// Real clients and servers against our HTTP/2 and gRPC.
#include "support/admin_calls.hpp"
#include "support/certificates.hpp"
#include "support/http2.hpp"
#include "support/variants.hpp"

#include <weft/reactor/blocking.hpp>

#include <csignal>

namespace weft::test {
namespace {

constexpr const char* python_grpc_server = R"(
import grpc, threading
from concurrent.futures import ThreadPoolExecutor
ended = threading.Semaphore(0)

def echo(text, call):
    given = dict(call.invocation_metadata())
    call.send_initial_metadata([('seen', given.get('note', 'nothing'))])
    call.set_trailing_metadata([('seen-bin', given.get('note-bin', b''))])
    return text

def hang(text, call):
    over = threading.Event()
    if call.add_callback(over.set):
        call.send_initial_metadata([('hours', str(round(call.time_remaining() / 3600)))])
        over.wait()
    if text:
        ended.release()
    return text

def spell(text, call):
    for letter in text:
        if letter == ord('!'):
            call.abort(grpc.StatusCode.ABORTED, 'no shouting')
        yield bytes([letter])

unary = grpc.unary_unary_rpc_method_handler
server = grpc.server(ThreadPoolExecutor(16), [grpc.method_handlers_generic_handler('test.Service', {
    'Echo': unary(echo),
    'Fail': unary(lambda text, call: call.abort(grpc.StatusCode.NOT_FOUND, text.decode())),
    'Hang': unary(hang),
    'AwaitEnd': unary(lambda text, call: str(ended.acquire(timeout=60)).encode()),
    'Spell': grpc.unary_stream_rpc_method_handler(spell),
    'Join': grpc.stream_unary_rpc_method_handler(lambda parts, call: b''.join(parts)),
    'Chat': grpc.stream_stream_rpc_method_handler(lambda lines, call: lines),
})], options=[('grpc.so_reuseport', 0)])
port = server.add_insecure_port('127.0.0.1:0')
server.start()
print(f'listening on 127.0.0.1:{port}', flush=True)
server.wait_for_termination()
)";

constexpr const char* python_grpc_client = R"(
import grpc, queue, sys, time
direct = [('grpc.enable_http_proxy', 0)]
if len(sys.argv) > 2:
    roots = grpc.ssl_channel_credentials(open(sys.argv[2], 'rb').read())
    channel = grpc.secure_channel(sys.argv[1], roots, direct + [('grpc.ssl_target_name_override', 'localhost')])
else:
    channel = grpc.insecure_channel(sys.argv[1], direct)
unary = lambda name: channel.unary_unary('/test.Service/' + name)

def failure(make_call):
    try:
        make_call()
    except grpc.RpcError as error:
        return error.code().name, error.details()

def await_counts(wanted):
    while unary('Counts')(b'') != wanted:
        time.sleep(0.002)

long = bytes(range(256)) * 4096
reply, call = unary('Echo').with_call(long, metadata=[('note', 'hello'), ('note-bin', b'\0\xff')])
assert reply == long and ('seen', 'hello') in call.initial_metadata()
assert call.trailing_metadata() == (('seen-bin', b'\0\xff'),)
assert failure(lambda: unary('Fail')(' 50% caf\u00e9\n'.encode())) == ('NOT_FOUND', ' 50% caf\u00e9\n')
assert failure(lambda: unary('Echo')(long * 5))[0] == 'RESOURCE_EXHAUSTED'
assert failure(lambda: unary('Missing')(b'')) == ('UNIMPLEMENTED', 'there is no method /test.Service/Missing')
assert failure(lambda: unary('Echo')(b'', metadata=[('intruder', 'yes')]))[0] == 'UNAUTHENTICATED'
assert channel.unary_unary('/grpc.health.v1.Health/Check')(b'') == b'\x08\x01'

letters = channel.unary_stream('/test.Service/Spell')(b'ab!c')
assert [next(letters), next(letters)] == [b'a', b'b']
assert failure(lambda: next(letters)) == ('ABORTED', 'no shouting')
assert channel.stream_unary('/test.Service/Join')(iter([b'a', long, b''])) == b'a' + long
lines = queue.Queue()
answers = channel.stream_stream('/test.Service/Chat')(iter(lines.get, None))
for line in [b'one', long]:
    lines.put(line)
    assert next(answers) == line
lines.put(None)
assert list(answers) == []

waiting = unary('Hang').future(b'')
await_counts(b'1 begun, 0 ended')
waiting.cancel()
await_counts(b'1 begun, 1 ended')
assert 7100 < int(unary('SecondsLeft')(b'', timeout=7200)) <= 7300
assert failure(lambda: unary('Hang')(b'', timeout=0.1))[0] == 'DEADLINE_EXCEEDED'
print('passed')
)";

constexpr const char* nginx_with_http2 = R"(daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  keepalive_requests 10;
  client_body_temp_path temp; fastcgi_temp_path temp; proxy_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
  server {{
    listen {} http2;
    listen 127.0.0.1:{} ssl http2;
    ssl_certificate "{}";
    ssl_certificate_key "{}";
    root .;
    dav_methods PUT;
    location = /protocol {{ return 200 $server_protocol; }}
  }}
}}
)";

std::string output_of(std::vector<std::string> command) {
  const ending end = process(std::move(command)).wait();
  return end.out + end.err;
}

TEST_CASE("curl, nghttp and h2load speak HTTP/2 to weft-httpd", "[apps]") {
  NEEDS_HTTP2();
  NEEDS_TLS();
  const scratch_folder folder;
  folder.write("long", patterned(2'000'000));
  for (const bool is_secure : {false, true}) {
    const std::vector<std::string> command{"weft-httpd", "--port=0", "--cores=2", "--chaos"};
    process server(is_secure ? with_tls(command) : command);
    const std::string address = server.listening_address();
    const std::string url =
        is_secure ? "https://localhost" + address.substr(address.rfind(':')) : "http://" + address;
    const auto curl = [&](std::vector<std::string> more) {
      more.insert(more.begin(), {"curl", "-sS", "--noproxy", "*", "--cacert", pem("root"), "-w",
                                 " %{http_version} %{http_code}",
                                 is_secure ? "--http2" : "--http2-prior-knowledge"});
      return output_of(more);
    };
    CHECK(curl({url + "/count/a"}) == "1 2 200");
    CHECK(has(curl({"-I", url}), "content-length: 2\r\n"));
    CHECK(has(curl({"--data-binary", "@" + (folder.path() / "long").string(), url}), " 2 413"));
    CHECK(output_of({"nghttp", "--no-verify-peer", "-w", "1", url + "/count/a"}) == "2");
    CHECK(has(output_of({"h2load", "-n", "1000", "-c", "4", "-m", "200", url + "/count/a"}),
              "1000 succeeded"));
    CHECK(curl({url + "/count/a"}) == "1003 2 200");
    CHECK(server.stop(SIGTERM).status == 0);
  }
}

TEST_CASE("our client speaks HTTP/2 to nginx, which ends a connection after ten requests",
          "[apps]") {
  NEEDS_HTTP2();
  NEEDS_TLS();
  const scratch_folder folder;
  const std::string plain = unused_address();
  const std::uint16_t port = net::listen("127.0.0.1:0").local_address().port();
  folder.write("nginx.conf",
               fmt::format(nginx_with_http2, plain, port, pem("local"), pem("local", ".key")));
  const process nginx({"env", "PATH=/usr/sbin:/usr/bin", "nginx", "-e", "stderr", "-p",
                       folder.path(), "-c", "nginx.conf"});
  await_answer(fmt::format("127.0.0.1:{}", port), "GET /", "400");
  const tls::client trusting = trusting_client();
  on_main_variants([&] {
    for (const std::string& origin :
         {"http://" + plain, fmt::format("https://localhost:{}", port)}) {
      http::client client({.tls = trusting,
                           .version = origin.starts_with("https") ? http::version::automatic
                                                                  : http::version::http2});
      in_parallel(4, [&](unsigned index) {
        for (int each = 0; each < 8; ++each)
          EXPECT_EQ(client.post(origin + "/protocol", "text", "a/b")->body(), "HTTP/2.0");
        const std::string url = fmt::format("{}/file-{}", origin, index);
        const std::string body = patterned(200'000 + index);
        EXPECT_EQ(client.fetch({.method = "PUT", .url = url, .body = body})->status() / 100, 2);
        EXPECT(client.get(url)->body() == body);
      });
    }
  });
}

TEST_CASE("our gRPC client against Python's server", "[apps]") {
  NEEDS_HTTP2();
  process server({"/usr/bin/python3", "-c", python_grpc_server});
  const std::string address = server.listening_address();
  on_main_variants([&] {
    grpc::client client({address});
    rpc::check_calls(client);
    with_timeout(2h, [&] {
      EXPECT(client.open_with(rpc::hang, "watched")->headers()->get("hours") == "2");
    });
    EXPECT_EQ(client.call(grpc::method<>{"/test.Service/AwaitEnd"}, "").value(), "True");
  });
}

TEST_CASE("Python's gRPC client against our server, with and without TLS", "[apps]") {
  NEEDS_HTTP2();
  NEEDS_TLS();
  for (const bool is_secure : {false, true}) {
    net::entrance door =
        is_secure ? tls_server_as("local").listen("127.0.0.1:0") : net::listen("127.0.0.1:0");
    std::vector<std::string> command{"/usr/bin/python3", "-c", python_grpc_client,
                                     door.source.local_address().to_string()};
    if (is_secure) command.push_back(pem("root"));
    process client(command);
    runtime({.cores = 2, .steal = steal_modes().back(), .chaos = true}).run([&] {
      http::router routes;
      rpc::service service(routes);
      service.methods.unary(grpc::method<>{"/test.Service/Counts"}, [&](auto& /*text*/,
                                                                        auto& /*call*/) {
        return fmt::format("{} begun, {} ended", service.hanging.load(), service.cancelled.load());
      });
      service.methods.unary(grpc::method<>{"/test.Service/SecondsLeft"},
                            [](auto& /*text*/, auto& /*call*/) {
                              return std::to_string((current_deadline() - now()) / 1s);
                            });
      routes.wrap([](http::request& request, http::response& reply, http::router::next_step next) {
        request.header("intruder") ? reply.fail(401, "log in first") : next();
      });
      const task<> server =
          spawn([&] { http::serve(std::move(door), {.mobility = mobile}, routes); });
      const ending end = blocking([&] { return client.wait(); }).value();
      EXPECT_EQ(end.status == 0 ? end.out : end.err, "passed\n");
    });
    CHECK(check_findings() > 0);
  }
}

}  // namespace
}  // namespace weft::test
