#include "model.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

namespace weft::soak {
namespace {

std::string bulk(const std::optional<std::string>& value) {
  return value ? fmt::format("${}\r\n{}\r\n", value->size(), *value) : "$-1\r\n";
}

std::string command(std::initializer_list<std::string> words) {
  std::string bytes = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) bytes += bulk(word);
  return bytes;
}

/// Reads one Redis reply. Of an array it reads only the first line, and each element is then read
/// as a reply of its own.
std::string read_reply(wire& from) {
  const std::string line = from.read_line();
  const long length = line.starts_with('$') ? std::stol(line.substr(1)) : -1;
  return line + "\r\n" + (length < 0 ? "" : from.read(static_cast<std::size_t>(length) + 2));
}

void expect_reply(wire& from, const std::string& expected) {
  const std::string reply = read_reply(from);
  expect_answer(reply == expected, reply, expected);
}

class kv_model final : public model {
 public:
  kv_model(unsigned client, dice& random, shared_counter& total)
      : client_(client), random_(random), total_(total) {}

  request any() override {
    const unsigned key = random_.below(values_.size());
    const unsigned other = random_.below(values_.size());
    switch (random_.below(10)) {
      case 0:
        return store(key, noise(random_.below(8) == 0 ? 20'000 : 200));
      case 1:
        return set_two(key, other);
      case 2:
        return set_if_new(key);
      case 3:
        return erase(key);
      case 4:
        return add(random_.below(1000));
      case 5:
        return disposable();
      case 6:
        return read_twins();
      default:
        return get(key);
    }
  }

  request disposable() override {
    if (random_.below(2) == 0) {
      const std::string value = noise(40);
      return {command({"MSET", "twin:a", value, "twin:b", value}),
              [](wire& from) { expect_reply(from, "+OK\r\n"); }};
    }
    return {command({"INCR", "total"}),
            [check = total_.increment()](wire& from) { check(from.read_line().erase(0, 1)); }};
  }

  batch flood() override {
    batch requests(41, get(0));
    requests[0] = store(0, noise(2000) + std::string(10'000, '.'));
    return requests;
  }

  batch audit() override {
    batch requests{add(0), read_twins()};
    for (unsigned key = 0; key < values_.size(); ++key) requests.push_back(get(key));
    return requests;
  }

 private:
  [[nodiscard]] std::string name(unsigned key) const { return fmt::format("{}:{}", client_, key); }

  /// Returns fewer than `bound` random bytes.
  std::string noise(std::size_t bound) {
    std::string bytes(random_.below(bound), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_.below(256));
    return bytes;
  }

  request get(unsigned key) {
    return {command({"GET", name(key)}),
            [this, key](wire& from) { expect_reply(from, bulk(values_[key])); }};
  }

  request store(unsigned key, const std::string& value) {
    return {command({"SET", name(key), value}), [this, key, value](wire& from) {
              expect_reply(from, "+OK\r\n");
              values_[key] = value;
            }};
  }

  request set_two(unsigned key, unsigned other) {
    const std::string first = noise(100);
    const std::string second = noise(100);
    return {command({"MSET", name(key), first, name(other), second}), [=, this](wire& from) {
              expect_reply(from, "+OK\r\n");
              values_[key] = first;
              values_[other] = second;
            }};
  }

  request set_if_new(unsigned key) {
    const std::string value = noise(100);
    return {command({"SET", name(key), value, "NX"}), [this, key, value](wire& from) {
              expect_reply(from, values_[key] ? "$-1\r\n" : "+OK\r\n");
              if (!values_[key]) values_[key] = value;
            }};
  }

  request erase(unsigned key) {
    return {command({"DEL", name(key)}), [this, key](wire& from) {
              expect_reply(from, values_[key] ? ":1\r\n" : ":0\r\n");
              values_[key].reset();
            }};
  }

  request add(unsigned amount) {
    return {
        command({"INCRBY", fmt::format("{}:sum", client_), std::to_string(amount)}),
        [this, amount](wire& from) { expect_reply(from, fmt::format(":{}\r\n", sum_ += amount)); }};
  }

  /// The twin keys are only ever written together, so a read must find them equal.
  static request read_twins() {
    return {command({"MGET", "twin:a", "twin:b"}), [](wire& from) {
              expect_reply(from, "*2\r\n");
              expect_reply(from, read_reply(from));
            }};
  }

  unsigned client_;
  dice& random_;
  shared_counter& total_;
  std::array<std::optional<std::string>, 32> values_;
  std::uint64_t sum_ = 0;
};

}  // namespace

std::unique_ptr<model> make_kv_model(unsigned client, dice& random, shared_counter& total) {
  return std::make_unique<kv_model>(client, random, total);
}

}  // namespace weft::soak
