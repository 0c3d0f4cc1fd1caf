#include "kv/key_index.hpp"

#include "support/catch.hpp"

#include <random>
#include <set>
#include <string>

namespace weft::test {
namespace {

TEST_CASE("the key index agrees with a set while it grows, shrinks and closes gaps", "[kv]") {
  struct record {
    std::string key;
  };
  kv::key_index<record> index;
  std::set<std::string> model;
  std::mt19937 random;
  for (unsigned step = 0; step < 60'000; ++step) {
    const std::string key = std::to_string(random() % 300);
    const record* const found = index.find(key);
    if ((found != nullptr) != model.contains(key)) FAIL("key " << key << " at step " << step);
    const bool filling = step / 5000 % 2 == 0;
    if (found != nullptr && (!filling || random() % 4 == 0)) {
      index.erase(found->key);
      model.erase(key);
    } else if (found == nullptr && filling) {
      CHECK(index.insert(std::make_unique<record>(record{key})).key == key);
      model.insert(key);
    }
  }
}

}  // namespace
}  // namespace weft::test
