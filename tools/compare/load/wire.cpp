#include "compare/load/wire.hpp"

#include "common/http_reply.hpp"
#include "common/reply_cursor.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <stdexcept>

namespace weft::compare {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char each) { return each < ' ' || each == 0x7f; });
}

/// Takes a leading "9", "9:" or "90%" off `input`.
double take_weight(std::istringstream& input) {
  const int first = (input >> std::ws).peek();
  double weight = 1;
  if (std::isdigit(first) == 0 && first != '.' && first != '-') return weight;
  if (!(input >> weight) || weight <= 0 || weight > 1e9) {
    throw std::invalid_argument("a request with a weight that is above zero");
  }
  while (input.peek() == '%' || input.peek() == ':') input.ignore();
  return weight;
}

std::vector<std::string> http_words(std::istringstream& input) {
  std::string method;
  std::string path;
  std::string body;
  input >> method;
  if (method.starts_with('/')) {
    path = std::exchange(method, "GET");
  } else {
    input >> path;
  }
  std::getline(input >> std::ws, body, '\0');
  boost::to_upper(method);
  const bool is_word =
      std::ranges::all_of(method, [](char each) { return each >= 'A' && each <= 'Z'; });
  if (!is_word || !path.starts_with('/') || has_control_character(path) ||
      (!body.empty() && (method == "GET" || method == "HEAD"))) {
    throw std::invalid_argument(
        "like \"GET /users/{key}\" or \"9 POST /notes some text\" (write a space in a path as "
        "%20)");
  }
  return {method, path, body};
}

std::vector<std::string> redis_words(std::istringstream& input) {
  std::vector<std::string> words;
  while (input.good() && !(input >> std::ws).eof()) {
    if (!(input >> std::quoted(words.emplace_back()))) {
      throw std::invalid_argument("a command whose quotes are closed");
    }
  }
  if (words.empty()) throw std::invalid_argument("like \"GET user:{key}\" or \"9 SET {key} text\"");
  boost::to_upper(words[0]);
  return words;
}

std::string filled(std::string word, const request_class& kind, const planned_request& request) {
  boost::replace_all(word, "{key}", std::to_string(request.key));
  if (kind.built_in) boost::replace_all(word, "{us}", std::to_string(request.work_us));
  return word;
}

[[noreturn]] void refuse_reply(std::string_view verb, const request_class& asked,
                               std::string_view reply) {
  std::string line(reply.substr(0, std::min<std::size_t>(reply.find_first_of("\r\n"), 200)));
  std::ranges::replace_if(line, [](unsigned char each) { return each < ' ' || each > '~'; }, '?');
  throw std::runtime_error(fmt::format("the server {} \"{}\" to {}", verb, line,
                                       asked.built_in ? asked.words[1] : asked.name));
}

[[noreturn]] void refuse_malformed(const request_class& asked, std::string_view received) {
  refuse_reply("gave the malformed answer", asked, received);
}

std::size_t http_reply_length(const request_class& asked, std::string_view received) {
  using outcome = tools::http_reply::outcome;
  const tools::http_reply reply = tools::read_http_reply(received, asked.words[0] == "HEAD");
  if (reply.status >= 400) refuse_reply("answered", asked, reply.status_line);
  if (reply.state == outcome::not_http) {
    refuse_reply("does not speak HTTP: it answered", asked, received);
  }
  if (reply.state == outcome::malformed) refuse_malformed(asked, received);
  if (reply.state == outcome::no_length) {
    refuse_reply("does not keep connections open: it gave no length with", asked,
                 reply.status_line);
  }
  return reply.size;
}

std::size_t redis_reply_length(const request_class& asked, std::string_view received) {
  if (received.starts_with("HTTP/")) {
    refuse_reply("does not speak the Redis protocol: it answered", asked, received);
  }
  tools::reply_cursor reply(received);
  for (long long values = 1; values > 0; --values) {
    const std::string_view line = reply.line();
    if (reply.stopped()) break;
    if (line.starts_with('-')) refuse_reply("answered", asked, line.substr(1));
    if (line.starts_with('*')) {
      values += std::max(reply.number(line.substr(1), 10, -1), 0LL);
    } else if (line.starts_with('$')) {
      if (const long long size = reply.number(line.substr(1), 10, -1); size >= 0)
        reply.skip(size + 2);
    } else if (!line.starts_with('+') && !line.starts_with(':')) {
      refuse_malformed(asked, received);
    }
  }
  if (reply.malformed()) refuse_malformed(asked, received);
  return reply.stopped() ? 0 : reply.position();
}

}  // namespace

request_class parse_request(protocol spoken, std::string_view text) {
  std::string tidy = boost::trim_copy(std::string(text));
  boost::ireplace_all(tidy, "{key}", "{key}");
  std::istringstream input(tidy);
  request_class parsed;
  parsed.share = take_weight(input);
  parsed.words = spoken == protocol::http ? http_words(input) : redis_words(input);
  if (spoken == protocol::http &&
      boost::erase_all_copy(parsed.words[1], "{key}").find('{') != nowhere) {
    throw std::invalid_argument("a request whose only placeholder is {key}");
  }
  parsed.name = parsed.words.size() == 1 ? parsed.words[0]
                                         : fmt::format("{} {}", parsed.words[0], parsed.words[1]);
  std::ranges::replace_if(parsed.name, [](unsigned char each) { return each < ' '; }, ' ');
  return parsed;
}

std::string parse_header(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string name = boost::trim_copy(std::string(text.substr(0, colon)));
  const std::string value = boost::trim_copy(std::string(text.substr(colon + 1)));
  if (colon == nowhere || name.empty() || name.find(' ') != nowhere ||
      has_control_character(name + value) || boost::iequals(name, "Content-Length") ||
      boost::iequals(name, "Transfer-Encoding")) {
    throw std::invalid_argument("one line like \"Name: value\", and not about the body's length");
  }
  return fmt::format("{}: {}", name, value);
}

std::string encode(const load& offered, const planned_request& request) {
  const request_class& kind = offered.classes[request.kind];
  if (offered.protocol == protocol::redis) {
    std::string bytes = fmt::format("*{}\r\n", kind.words.size());
    for (const std::string& word : kind.words) {
      const std::string argument = filled(word, kind, request);
      bytes += fmt::format("${}\r\n{}\r\n", argument.size(), argument);
    }
    return bytes;
  }
  const std::string& method = kind.words[0];
  const std::string body = filled(kind.words[2], kind, request);
  std::string bytes =
      fmt::format("{} {} HTTP/1.1\r\n", method, filled(kind.words[1], kind, request));
  bool has_host = false;
  for (const std::string& header : offered.headers) {
    has_host |= boost::istarts_with(header, "Host:");
    bytes.append(filled(header, kind, request)).append("\r\n");
  }
  if (!has_host) bytes += "Host: localhost\r\n";
  if (method != "GET" && method != "HEAD")
    bytes += fmt::format("Content-Length: {}\r\n", body.size());
  return bytes.append("\r\n").append(body);
}

std::size_t reply_length(protocol spoken, const request_class& asked, std::string_view received) {
  return spoken == protocol::http ? http_reply_length(asked, received)
                                  : redis_reply_length(asked, received);
}

}  // namespace weft::compare
