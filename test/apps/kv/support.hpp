// What the tests of weft-kv share.
#pragma once

#include "support/redis_client.hpp"
#include "support/variants.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <string>

namespace weft::test {

inline constexpr const char* with_faulty_disk = "test/weft-kv-faulty";
inline constexpr const char* ok = "+OK\r\n";
inline constexpr const char* null_bulk = "$-1\r\n";

inline std::string integer(auto number) {
  return fmt::format(":{}\r\n", number);
}

/// The real thing, to compare with.
struct reference_server {
  void await() const {
    poll_until([this] { return net::connect(address).has_value(); });
  }

  std::string port = std::to_string(net::listen("127.0.0.1:0").local_address().port());
  std::string address = "127.0.0.1:" + port;
  process child{words{"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""}};
};

/// The segments in a data folder, which may be changing.
struct log_files {
  explicit log_files(const std::filesystem::path& data) {
    for (const auto& entry : std::filesystem::directory_iterator(data)) {
      const std::string name = entry.path().filename();
      std::error_code gone;
      const std::uintmax_t size = entry.file_size(gone);
      if (gone || !name.ends_with(".log")) continue;
      bytes += size;
      oldest = std::min(oldest, std::stol(name));
      newest = std::max(newest, std::stol(name));
    }
  }

  std::uintmax_t bytes = 0;
  long oldest = std::numeric_limits<long>::max();
  long newest = 0;
};

/// Calls `body` with the options of a store in memory, and then of one in a new folder.
inline void in_memory_and_on_disk(const words& options,
                                  detail::function_ref<void(const words&)> body) {
  const scratch_folder folder;
  for (const std::string& where : words{"--memory-only", "--dir=" + folder.path().string()}) {
    INFO(where);
    words all = options;
    all.push_back(where);
    body(all);
  }
}

/// Sends MULTI, the commands and EXEC at once, and gives EXEC's reply.
inline std::string transact(redis_client& client, const std::vector<words>& commands) {
  client.send({"MULTI"});
  for (const words& command : commands) client.send(command);
  client.send({"EXEC"});
  for (std::size_t skipped = 0; skipped <= commands.size(); ++skipped) client.reply();
  return client.reply();
}

/// The strings in a reply, in their order.
inline words strings_in(std::string_view reply) {
  words found;
  while (!reply.empty()) {
    const std::string line(reply.substr(0, reply.find('\n') + 1));
    reply.remove_prefix(line.size());
    if (line[0] != '$' || line[1] == '-') continue;
    reply.remove_prefix(found.emplace_back(reply.substr(0, std::stoul(line.substr(1)))).size() + 2);
  }
  return found;
}

/// A number from INFO.
inline long info_figure(redis_client& client, const std::string& name) {
  const std::string text = client({"INFO"});
  return std::stol(text.substr(text.find("\n" + name + ":") + name.size() + 2));
}

}  // namespace weft::test
