// Real clients, with their default settings.
#include "apps/kv/support.hpp"

#include <fstream>
#include <sstream>

namespace weft::test {
namespace {

constexpr const char* python_session = R"(
import sys, time, redis
port = int(sys.argv[1])
r = redis.Redis(port=port)
assert r.pipeline().incrby('balance', 100).execute() == [100]
batch = r.pipeline(transaction=False)
for n in range(500):
    batch.set(f'key:{n}', n)
assert all(batch.execute())
assert len(set(r.scan_iter('key:*'))) == 500

with r.pipeline() as guarded:
    guarded.watch('balance')
    r.incr('balance')
    guarded.multi()
    guarded.set('balance', 0)
    try:
        guarded.execute()
        sys.exit('the watch did not fire')
    except redis.WatchError:
        assert r.get('balance') == b'101'

other = redis.Redis(port=port, db=1, client_name='other')
assert other.setex('balance', 5000, 7) and 4000 < other.ttl('balance') <= 5000
assert other.client_getname() == 'other' and r.get('balance') == b'101'
assert r.info()['db1'] == {'keys': 1, 'expires': 1, 'avg_ttl': 0}
assert other.pexpire('balance', 20)
time.sleep(0.05)
assert other.get('balance') is None and r.flushall()
print('passed')
)";

constexpr const char* node_redis_session = R"(
const assert = require('node:assert/strict');
const { createClient, WatchError } = require('redis');
const url = `redis://localhost:${process.argv[1]}`;
(async () => {
  const r = await createClient({ url }).connect();
  const other = await createClient({ url: `${url}/1`, name: 'other' }).connect();
  await Promise.all([...Array(500).keys()].map((n) => r.set(`key:${n}`, n)));
  assert.deepEqual(await r.multi().incrBy('balance', 100).get('none').exec(), [100, null]);
  const seen = new Set();
  for await (const keys of r.scanIterator({ MATCH: 'key:*' })) keys.forEach((key) => seen.add(key));
  assert.equal(seen.size, 500);

  await r.watch('balance');
  await r.incr('balance');
  await assert.rejects(r.multi().set('balance', 0).exec(), WatchError);
  await other.set('balance', 7, { expiration: { type: 'PX', value: 20 } });
  await new Promise((done) => setTimeout(done, 50));
  assert.deepEqual([await r.get('balance'), await other.get('balance')], ['101', null]);
  await r.flushAll();
  await Promise.all([r.close(), other.close()]);
  console.log('passed');
})();
)";

constexpr const char* ioredis_session = R"(
const assert = require('node:assert/strict');
const Redis = require('ioredis');
const port = Number(process.argv[1]);
(async () => {
  const r = new Redis(port);
  const other = new Redis({ port, db: 1, connectionName: 'other' });
  const batch = r.pipeline();
  for (let n = 0; n < 500; n++) batch.set(`key:${n}`, n);
  assert((await batch.exec()).every(([error, reply]) => !error && reply === 'OK'));
  assert.deepEqual(await r.multi().incrby('balance', 100).get('none').exec(), [[null, 100], [null, null]]);
  const seen = new Set();
  for await (const keys of r.scanStream({ match: 'key:*' })) keys.forEach((key) => seen.add(key));
  assert.equal(seen.size, 500);

  await r.watch('balance');
  await r.incr('balance');
  assert.equal(await r.multi().set('balance', 0).exec(), null);
  await other.set('balance', 7, 'PX', 20);
  await new Promise((done) => setTimeout(done, 50));
  assert.deepEqual([await r.get('balance'), await other.get('balance')], ['101', null]);
  await r.flushall();
  await Promise.all([r.quit(), other.quit()]);
  console.log('passed');
})();
)";

/// `command` gets the server's port as its last word.
void check_session(const words& command, const words& environment = {}) {
  in_memory_and_on_disk({}, [&](const words& options) {
    const kv_server server(options);
    words all = command;
    all.push_back(server.port());
    const ending end = process(all, environment).wait();
    CHECK(end.err.empty());
    CHECK(end.out == "passed\n");
  });
}

TEST_CASE("redis-py works with weft-kv", "[kv]") {
  const char* const python = "/usr/bin/python3";  // the one for which the system's packages are
  NEEDS(process({python, "-c", "import redis"}).wait().status == 0, "python3-redis");
  check_session({python, "-c", python_session});
}

TEST_CASE("npm's redis and ioredis work with weft-kv", "[kv][npm]") {
  const std::string modules = WEFT_SOURCE_DIR "/build-clients/node_modules";
  NEEDS(std::filesystem::exists(modules), "the clients that tools/install-clients gets");
  for (const char* session : {node_redis_session, ioredis_session}) {
    check_session({"node", "-e", session}, {"NODE_PATH=" + modules});
  }
}

TEST_CASE("redis-cli and redis-benchmark work with weft-kv", "[kv]") {
  const scratch_folder folder;
  const kv_server server({"--dir", folder.path()});
  const auto client = [&](const char* program, words arguments) {
    arguments.insert(arguments.begin(), {program, "-h", "127.0.0.1", "-p", server.port()});
    const ending end = process(arguments).wait();
    CHECK(end.err.empty());
    CHECK(end.status == 0);
    return end.out;
  };
  CHECK(client("redis-cli", {"set", "greeting", "hello world"}) == "OK\n");
  CHECK(client("redis-cli", {"-3", "get", "greeting"}) == "hello world\n");
  CHECK(client("redis-cli", {"--scan"}) == "greeting\n");
  client("redis-benchmark",
         {"-q", "-n", "1600", "-c", "10", "-P", "16", "-t", "ping,set,get,incr,mset"});
  CHECK(client("redis-cli", {"get", "counter:__rand_int__"}) == "1600\n");

  // Under two lines of headings come the keys, the memory, the clients, those that are blocked, and
  // the requests.
  const std::string first_row = "stdbuf -oL redis-cli -p $0 --stat -i 0.01 | head -n 3 | tail -n 1";
  const ending end = process({"sh", "-c", first_row, server.port()}).wait();
  CHECK(end.err.empty());
  std::istringstream row(end.out);
  long keys = 0, clients = 0, blocked = -1, requests = 0;
  std::string memory;
  row >> keys >> memory >> clients >> blocked >> requests;
  CHECK(
      (keys == 3 && memory.ends_with('B') && clients >= 1 && blocked == 0 && requests > 6L * 1600));
}

TEST_CASE("weft-kv's connections have TCP keepalive", "[kv]") {
  const kv_server server({"--memory-only"});
  on_plain_runtime([&] {
    redis_client client(server.address);
    EXPECT_EQ(client({"PING"}), "+PONG\r\n");
    // In a socket's line, state 01 is "established", and timer 02 is the one for keepalive.
    const std::string own_end = fmt::format(":{:04X} 0100007F:", std::stoi(server.port()));
    poll_until([&] {
      std::ifstream sockets("/proc/net/tcp");
      for (std::string line; std::getline(sockets, line);) {
        if (line.find(own_end) != line.npos && line.find(" 01 00000000:00000000 02:") != line.npos)
          return true;
      }
      return false;
    });
  });
}

}  // namespace
}  // namespace weft::test
