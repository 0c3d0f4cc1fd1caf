#include <weft/net/http/version.hpp>
#include "support/process.hpp"
#include "support/sockets.hpp"
#include "support/variants.hpp"

#include <filesystem>
#include <fstream>
#include <map>

namespace weft::test {
namespace {

/// The first block of code on a page of the manual.
struct page_opening {
  /// Empty if a table comes before any code.
  std::string language;
  bool is_whole_program = false;
  /// What its "// prints: " comments promise, one line each.
  std::string output;
};

page_opening opening_of(const std::filesystem::path& page) {
  constexpr std::string_view fence = "```";
  constexpr std::string_view promise = "// prints: ";
  std::ifstream text(page);
  std::string line;
  while (!line.starts_with(fence)) {
    if (!std::getline(text, line) || line.starts_with('|')) return {};
  }
  page_opening opening;
  opening.language = line.substr(fence.size());
  while (std::getline(text, line) && line != fence) {
    opening.is_whole_program |= line.starts_with("int main(");
    if (const std::size_t at = line.find(promise); at != std::string::npos) {
      opening.output += line.substr(at + promise.size()) + '\n';
    }
  }
  return opening;
}

/// By the page's name. The pages about measuring and developing weft are not part of the manual.
std::map<std::string, page_opening> manual_openings() {
  std::map<std::string, page_opening> openings;
  for (const auto& entry : std::filesystem::directory_iterator(WEFT_SOURCE_DIR "/docs")) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() == ".md" && name != "performance" && name != "development") {
      openings[name] = opening_of(entry.path());
    }
  }
  return openings;
}

TEST_CASE("each page of the manual has code or commands before its tables", "[apps]") {
  for (const auto& [page, opening] : manual_openings()) {
    INFO(page);
    CHECK((opening.language == "cpp" || opening.language == "sh"));
  }
}

TEST_CASE("each page's opening example prints what it says, in every mode", "[apps]") {
  const std::string program = WEFT_BUILD_DIR "/test/manual/openings";
  const scratch_folder folder;
  for (const auto& [page, opening] : manual_openings()) {
    if (opening.language != "cpp" || opening.is_whole_program) continue;
    if (page == "grpc" && !http::http2_available()) continue;
    for (const steal_mode mode : steal_modes()) {
      const std::string steal(to_string(mode));
      const ending end =
          process({"env", "-C", folder.path(), program, page, "--cores=2", "--steal", steal})
              .wait();
      INFO(page << " with --steal " << steal << ": " << end.err);
      CHECK(end.status == 0);
      CHECK(end.out == opening.output);
    }
  }
}

TEST_CASE("the README's program has at most 30 lines", "[apps]") {
  std::ifstream source(WEFT_BUILD_DIR "/test/manual/readme-example.cpp");
  const auto lines = std::count(std::istreambuf_iterator(source), {}, '\n');
  CHECK(lines > 10);
  CHECK(lines <= 30);
}

TEST_CASE("the README's program counts words, in every mode", "[apps]") {
  for (const steal_mode mode : steal_modes()) {
    process server({"test/manual/readme-example", "--port=0", "--cores=2", "--steal",
                    std::string(to_string(mode))});
    const std::string address = server.listening_address();
    on_plain_runtime([&] {
      EXPECT_EQ(exchange(connect_to(address), "warp\nweft\r\nwarp\n"), "1\n1\n2\n");
      EXPECT_EQ(exchange(connect_to(address), "weft\nwarp"), "2\n3\n");
    });
    CHECK(server.stop(SIGTERM).status == 0);
  }
}

TEST_CASE("the program that drives hiredis counts its visits", "[apps]") {
  const std::string program = WEFT_BUILD_DIR "/test/manual/hiredis-example";
  NEEDS(std::filesystem::exists(program), "hiredis");
  process server({"weft-kv", "--port=0", "--cores=1", "--memory-only"});
  const std::string address = server.listening_address();
  for (const char* count : {"1\n", "2\n"}) {
    CHECK(process({program, "--redis-port", address.substr(address.rfind(':') + 1)}).wait().out ==
          count);
  }
}

TEST_CASE("the simulation's example passes", "[apps]") {
  CHECK(process({"test/manual/simulation-example"}).wait().out == "all seeds pass\n");
}

TEST_CASE("the tutorial's first three programs do what it says", "[apps]") {
  CHECK(process({"test/manual/tutorial-1", "--cores=3"}).wait().out == "hello from core 2\n");

  process repeating({"test/manual/tutorial-2", "--port=0"});
  process counting({"test/manual/tutorial-3", "--port=0", "--cores=3", "--chaos"});
  const std::array addresses{repeating.listening_address(), counting.listening_address()};
  on_plain_runtime([&] {
    EXPECT_EQ(exchange(connect_to(addresses[0]), "hi\n"), "you said hi\n");
    EXPECT_EQ(exchange(connect_to(addresses[1]), "a\nb\na\nc\n?\n"), "1\n1\n2\n1\n3 words\n");
  });
}

TEST_CASE("the tutorial's simulation finds its bug, and replays it", "[apps]") {
  const ending end = process({"test/manual/tutorial-5"}).wait();
  CHECK(end.out.ends_with(" fails\nand fails again\n"));
  CHECK_FALSE(end.out.starts_with("seed 1 "));
  CHECK(end.err.find("the clients heard 1 and 1") != std::string::npos);
}

TEST_CASE("a service of one's own gets weft-compare's report for 64 cores", "[apps]") {
  NEEDS(stealing_available(), "a build with stealing");
  const ending end =
      process({"test/manual/compare-example", "--cores=64", "--http", "/users/{key}", "--skew=2",
               "--steal=on", "--repeats=1", "--sweep=none", "--run-ms=20"})
          .wait();
  INFO(end.out << end.err);
  CHECK(end.status == 0);
  CHECK(end.out.find("your service ran over") != std::string::npos);
  CHECK(end.out.find("GET /users/{key}") != std::string::npos);
}

TEST_CASE("the tutorial's fourth program times out, drains, and writes its report", "[apps]") {
  const scratch_folder folder;
  process server(
      {"test/manual/tutorial-4", "--port=0", "--patience=1", "--report", folder.path() / "report"});
  const std::string address = server.listening_address();
  on_plain_runtime([&] {
    net::socket silent = connect_to(address);
    EXPECT_EQ(read_to_end(silent), "too slow\n");
    EXPECT_EQ(exchange(connect_to(address), "weft\nweft\n?\n"), "1\n2\n1 words\n");
  });
  const ending end = server.stop(SIGINT);
  CHECK(end.status == 0);
  CHECK(folder.read("report") == "2 weft\n");
}

}  // namespace
}  // namespace weft::test
