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
#include <array>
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

/// Takes each leading -H "NAME: VALUE" off `rest`. Single quotes will do too.
std::vector<std::string> take_headers(std::string& rest) {
  std::vector<std::string> headers;
  for (;;) {
    const std::size_t quote = rest.find_first_not_of(" \t", 2);
    if (!rest.starts_with("-H") || quote == nowhere) return headers;
    if (rest[quote] != '"' && rest[quote] != '\'') {
      throw std::invalid_argument("a request whose -H is followed by a header in quotes");
    }
    std::istringstream input(rest.substr(quote));
    std::string header;
    if (!(input >> std::quoted(header, rest[quote]))) {
      throw std::invalid_argument("a request whose header's quotes are closed");
    }
    headers.push_back(parse_header(header));
    rest.clear();
    std::getline(input >> std::ws, rest, '\0');
  }
}

std::vector<std::string> http_words(std::istringstream& input, std::vector<std::string>& headers) {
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
  headers = take_headers(body);
  if (boost::contains(body, " -H \"") || boost::contains(body, " -H '")) {
    throw std::invalid_argument("a request whose headers come before its body");
  }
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

/// Returns each as "Name: value". One of them is the Host header.
std::vector<std::string> headers_for(const load& offered, const planned_request& request) {
  const request_class& kind = offered.classes[request.kind];
  std::vector<std::string> headers;
  headers.reserve(offered.headers.size() + kind.headers.size() + 1);
  for (const std::string& header : offered.headers) {
    if (!has_header(kind.headers, header)) headers.push_back(filled(header, kind, request));
  }
  for (const std::string& header : kind.headers) headers.push_back(filled(header, kind, request));
  if (!has_header(headers, "Host:")) headers.emplace_back("Host: localhost");
  return headers;
}

[[noreturn]] void refuse_reply(std::string_view verb, const request_class& asked,
                               std::string_view reply, std::string_view advice = {}) {
  std::string line(reply.substr(0, std::min<std::size_t>(reply.find_first_of("\r\n"), 200)));
  std::ranges::replace_if(line, [](unsigned char each) { return each < ' ' || each > '~'; }, '?');
  throw std::runtime_error(fmt::format("the server {} \"{}\" to {}{}", verb, line,
                                       asked.built_in ? asked.words[1] : asked.name, advice));
}

/// `names` are the ways in which the load could list the error that `line` reports.
void require_expected(const load& offered, const request_class& asked, std::string_view line,
                      std::initializer_list<std::string> names) {
  if (line.starts_with("NOAUTH")) {
    refuse_reply("answered", asked, line, " (log in with --connect redis://:PASSWORD@HOST:PORT)");
  }
  if (std::ranges::find_first_of(offered.expected, names) != offered.expected.end()) return;
  refuse_reply("answered", asked, line,
               fmt::format(" (if that is normal, add --expect {})", *names.begin()));
}

void require_expected_status(const load& offered, const request_class& asked, std::string_view line,
                             int status) {
  require_expected(offered, asked, line,
                   {std::to_string(status), fmt::format("{}XX", status / 100)});
}

[[noreturn]] void refuse_malformed(const request_class& asked, std::string_view received) {
  refuse_reply("gave the malformed answer", asked, received);
}

compare::reply read_http(const load& offered, const request_class& asked,
                         std::string_view received) {
  using outcome = tools::http_reply::outcome;
  const tools::http_reply reply = tools::read_http_reply(received, asked.words[0] == "HEAD");
  if (reply.status >= 400) require_expected_status(offered, asked, reply.status_line, reply.status);
  if (reply.state == outcome::not_http) {
    refuse_reply("does not speak HTTP: it answered", asked, received);
  }
  if (reply.state == outcome::malformed) refuse_malformed(asked, received);
  if (reply.state == outcome::no_length) {
    refuse_reply("gave no length with", asked, reply.status_line);
  }
  return {received.substr(0, reply.size), reply.status >= 400};
}

compare::reply read_redis(const load& offered, const request_class& asked,
                          std::string_view received) {
  if (received.starts_with("HTTP/")) {
    refuse_reply("does not speak the Redis protocol: it answered", asked, received);
  }
  tools::reply_cursor reply(received);
  for (long long values = 1; values > 0; --values) {
    const std::string_view line = reply.line();
    if (reply.stopped()) break;
    if (line.starts_with('-')) {
      const std::string_view error = line.substr(1);
      const std::string_view kind =
          error.substr(0, error.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
      require_expected(offered, asked, error, {std::string(kind)});
    } else if (line.starts_with('*')) {
      values += std::max(reply.number(line.substr(1), 10, -1), 0LL);
    } else if (line.starts_with('$')) {
      if (const long long size = reply.number(line.substr(1), 10, -1); size >= 0)
        reply.skip(size + 2);
    } else if (!line.starts_with('+') && !line.starts_with(':')) {
      refuse_malformed(asked, received);
    }
  }
  if (reply.malformed()) refuse_malformed(asked, received);
  return {received.substr(0, reply.stopped() ? 0 : reply.position()), received.starts_with('-')};
}

}  // namespace

request_class parse_request(protocol spoken, std::string_view text) {
  std::string tidy = boost::trim_copy(std::string(text));
  boost::ireplace_all(tidy, "{key}", "{key}");
  std::istringstream input(tidy);
  request_class parsed;
  parsed.share = take_weight(input);
  parsed.words = spoken == protocol::http ? http_words(input, parsed.headers) : redis_words(input);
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

bool has_header(const std::vector<std::string>& headers, std::string_view like) {
  const std::string_view name = like.substr(0, like.find(':') + 1);
  return std::ranges::any_of(headers,
                             [&](const auto& each) { return boost::istarts_with(each, name); });
}

std::string encode_command(const std::vector<std::string>& words) {
  std::string bytes = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

std::string encode(const load& offered, const planned_request& request) {
  const request_class& kind = offered.classes[request.kind];
  if (offered.protocol == protocol::redis) {
    std::vector<std::string> words = kind.words;
    for (std::string& word : words) word = filled(std::move(word), kind, request);
    return encode_command(words);
  }
  const std::string& method = kind.words[0];
  const std::string body = filled(kind.words[2], kind, request);
  std::string bytes =
      fmt::format("{} {} HTTP/1.1\r\n", method, filled(kind.words[1], kind, request));
  for (const std::string& header : headers_for(offered, request))
    bytes.append(header).append("\r\n");
  if (method != "GET" && method != "HEAD")
    bytes += fmt::format("Content-Length: {}\r\n", body.size());
  return bytes.append("\r\n").append(body);
}

tools::http2_request encode_stream(const load& offered, const planned_request& request,
                                   std::size_t tag) {
  constexpr std::array<std::string_view, 4> forbidden{"connection", "keep-alive",
                                                      "proxy-connection", "upgrade"};
  const request_class& kind = offered.classes[request.kind];
  const std::string& method = kind.words[0];
  tools::http2_request made{.tag = tag,
                            .fields = {{":authority", ""},
                                       {":method", method},
                                       {":scheme", offered.tls ? "https" : "http"},
                                       {":path", filled(kind.words[1], kind, request)}},
                            .body = filled(kind.words[2], kind, request)};
  for (const std::string& header : headers_for(offered, request)) {
    const std::size_t colon = header.find(':');
    std::string name = boost::to_lower_copy(header.substr(0, colon), std::locale::classic());
    std::string value = header.substr(colon + 2);
    if (name == "host") {
      made.fields.front().second = std::move(value);
    } else if (std::ranges::find(forbidden, name) == forbidden.end()) {
      made.fields.emplace_back(std::move(name), std::move(value));
    }
  }
  if (method != "GET" && method != "HEAD")
    made.fields.emplace_back("content-length", std::to_string(made.body.size()));
  return made;
}

bool is_expected_error(const load& offered, const request_class& asked,
                       const tools::http2_reply& answer) {
  if (answer.status < 400) return false;
  require_expected_status(offered, asked, fmt::format("HTTP/2 {}", answer.status), answer.status);
  return true;
}

reply read_reply(const load& offered, const request_class& asked, std::string_view received) {
  return offered.protocol == protocol::http ? read_http(offered, asked, received)
                                            : read_redis(offered, asked, received);
}

}  // namespace weft::compare
