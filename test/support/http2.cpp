#include "http2.hpp"

#include "variants.hpp"

namespace weft::test {

void rpc::check_calls(grpc::client& client) {
  const std::string long_message = patterned(150'000);
  grpc::reply_metadata received;
  const std::string bytes("\0\xff\n ", 4);
  EXPECT(client
             .call(echo, long_message,
                   {.metadata = {{"NOTE", " hello "}, {"note-bin", bytes}}, .received = &received})
             .value() == long_message);
  EXPECT(received.headers.get("Seen") == "hello" && received.trailers.get("seen-bin") == bytes);
  EXPECT_EQ(client.call(echo, "").value(), "");

  const grpc::status failure = client.call(fail, "50% of caf\u00e9\nis gone").error();
  EXPECT(failure == grpc::code::not_found);
  EXPECT_EQ(failure.message, "50% of caf\u00e9\nis gone");
  EXPECT(client.open(grpc::method<>{"/test.Service/Missing"})->read().error() ==
         grpc::code::unimplemented);
  EXPECT(with_timeout(5ms, [&] { return client.call(hang, ""); }).error() ==
         grpc::code::deadline_exceeded);

  auto letters = client.open_with(spell, "ab!c").value();
  EXPECT(*letters.read() == "a" && *letters.read() == "b");
  EXPECT(letters.read().error() == grpc::code::aborted);

  auto parts = client.open(join).value();
  for (const std::string& each : {std::string("a"), long_message, std::string()})
    parts.write(each).value();
  EXPECT(parts.finish().value() == "a" + long_message);

  auto lines = client.open(chat).value();
  EXPECT(with_timeout(1ms, [&] { return lines.read(); }).error() == grpc::code::deadline_exceeded);
  auto writer = spawn(starting_on(1), [&] {
    for (std::size_t each = 0; each < 20; ++each)
      lines.write(long_message.substr(0, each * 1000)).value();
    lines.finish_writing();
  });
  std::size_t count = 0;
  while (const auto line = lines.read().value())
    EXPECT(*line == long_message.substr(0, count++ * 1000));
  EXPECT_EQ(count, 20);
  writer.join();

  auto dropped = client.open(chat).value();
  const task<> canceller = spawn(starting_on(1), [&] { dropped.cancel(); });
  EXPECT(dropped.read().error() == grpc::code::cancelled);
}

}  // namespace weft::test
