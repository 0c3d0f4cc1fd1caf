#include <weft/net/http/folder.hpp>

#include <weft/core/detail/require.hpp>
#include <weft/reactor/blocking.hpp>
#include <weft/reactor/descriptor.hpp>
#include <weft/reactor/detail/io_request.hpp>
#include "net/src/http/byte_range.hpp"
#include "net/src/http/target.hpp"
#include "net/src/http/text.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <array>
#include <filesystem>

namespace weft::http {
namespace {

std::string_view type_of(std::string_view path) noexcept {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 25> types{{
      {"avif", "image/avif"},
      {"css", "text/css; charset=utf-8"},
      {"csv", "text/csv; charset=utf-8"},
      {"gif", "image/gif"},
      {"htm", "text/html; charset=utf-8"},
      {"html", "text/html; charset=utf-8"},
      {"ico", "image/x-icon"},
      {"jpeg", "image/jpeg"},
      {"jpg", "image/jpeg"},
      {"js", "text/javascript; charset=utf-8"},
      {"json", "application/json"},
      {"md", "text/plain; charset=utf-8"},
      {"mjs", "text/javascript; charset=utf-8"},
      {"mp3", "audio/mpeg"},
      {"mp4", "video/mp4"},
      {"pdf", "application/pdf"},
      {"png", "image/png"},
      {"svg", "image/svg+xml"},
      {"txt", "text/plain; charset=utf-8"},
      {"wasm", "application/wasm"},
      {"webm", "video/webm"},
      {"webmanifest", "application/manifest+json"},
      {"webp", "image/webp"},
      {"woff2", "font/woff2"},
      {"xml", "application/xml"},
  }};
  const std::size_t dot = path.rfind('.');
  for (const auto& [extension, type] : types) {
    if (dot != std::string_view::npos &&
        detail::same_ignoring_case(path.substr(dot + 1), extension))
      return type;
  }
  return "application/octet-stream";
}

bool is_hidden(std::string_view path) noexcept {
  while (!path.empty()) {
    const std::string_view name = detail::cut(path, '/');
    if ((name.starts_with('.') && name != ".well-known") ||
        name.find('\0') != std::string_view::npos)
      return true;
  }
  return false;
}

struct open_file {
  descriptor fd;
  struct stat details{};
};

/// It blocks. The root is opened each time, so a link to it may be pointed elsewhere while serving.
result<open_file> open_beneath(const std::string& root, const std::string& path) noexcept {
  const descriptor top(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!top) return last_os_error();
  // Without O_NONBLOCK, a named pipe would hold the thread until somebody wrote to it.
  open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
               .mode = 0,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  open_file opened{descriptor(
      static_cast<int>(::syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof how)))};
  if (!opened.fd || ::fstat(opened.fd.get(), &opened.details) != 0 ||
      ::fcntl(opened.fd.get(), F_SETFL, 0) != 0)
    return last_os_error();
  return opened;
}

bool means_not_found(std::error_code error) noexcept {
  using enum std::errc;
  constexpr std::array causes{
      no_such_file_or_directory,     not_a_directory,   cross_device_link,        permission_denied,
      too_many_symbolic_link_levels, filename_too_long, no_such_device_or_address};
  return std::ranges::any_of(causes, [error](std::errc each) { return error == each; });
}

/// The links in a folder's index are relative to a path that ends with a slash.
void redirect_to_folder(const request& incoming, response& reply) {
  const auto [authority, path, query] = detail::split_target(incoming.target());
  reply.set_status(301);
  reply.add_header("Location", fmt::format("./{}/{}{}", path.substr(path.rfind('/') + 1),
                                           query.empty() ? "" : "?", query));
}

void send_range(const descriptor& file, detail::byte_range rest, response& reply) {
  constexpr std::uint64_t piece_size = std::uint64_t{128} << 10;
  std::string piece(std::min(rest.size, piece_size), '\0');
  while (rest.size > 0) {
    weft::detail::io_request reading(weft::detail::io_kind::read, file.get());
    reading.data = piece.data();
    reading.size = std::min(rest.size, piece_size);
    reading.offset = rest.first;
    const std::size_t count = weft::detail::perform(reading).value();
    if (count == 0) throw std::runtime_error("a file has shrunk while it was being sent");
    reply.write({piece.data(), count});
    rest = {rest.first + count, rest.size - count};
    if (!reply.flush()) return;
  }
}

void send_file(const open_file& file, std::string_view type, const request& incoming,
               response& reply) {
  const auto size = static_cast<std::uint64_t>(file.details.st_size);
  detail::byte_range wanted{0, size};
  // With another status, such as that of an error page, the file is not what the request's
  // conditions are about.
  if (reply.status() == 200 && detail::is_one_of(incoming.method(), {"GET", "HEAD"})) {
    const timespec changed = file.details.st_mtim;
    const std::string tag =
        fmt::format("\"{:x}.{:x}-{:x}\"", changed.tv_sec, changed.tv_nsec, size);
    const auto matches = [&](const std::string& wanted_tag) {
      return detail::lists(incoming.headers(), "If-Match", wanted_tag);
    };
    if (incoming.header("If-Match") && !matches(tag) && !matches("*")) {
      return reply.fail(412, "the file has changed");
    }
    reply.add_header("ETag", tag);
    for (const std::string& same : {tag, "W/" + tag, std::string("*")}) {
      if (detail::lists(incoming.headers(), "If-None-Match", same)) return reply.set_status(304);
    }
    reply.add_header("Accept-Ranges", "bytes");
    const auto range = detail::range_in(incoming.header("Range").value_or(""), size);
    if (range && incoming.method() == "GET" && incoming.header("If-Range").value_or(tag) == tag) {
      if (range->size == 0) {
        reply.fail(416, "the file has no such range");
        return reply.add_header("Content-Range", fmt::format("bytes */{}", size));
      }
      wanted = *range;
      reply.set_status(206);
      reply.add_header("Content-Range", fmt::format("bytes {}-{}/{}", wanted.first,
                                                    wanted.first + wanted.size - 1, size));
    }
  }
  reply.add_header("Content-Type", type);
  reply.add_header("X-Content-Type-Options", "nosniff");
  reply.set_content_length(wanted.size);
  // The head is sent for a short file too, so that code which runs afterwards behaves the same for
  // all.
  if (incoming.method() == "HEAD" || wanted.size == 0) return static_cast<void>(reply.flush());
  send_range(file.fd, wanted, reply);
}

}  // namespace

folder::folder(const std::string& path)
    : path_(path.empty() ? path : std::filesystem::absolute(path).string()) {
  if (const auto opened = open_beneath(path_, "."); !opened) {
    throw std::system_error(opened.error(), fmt::format("cannot serve the folder \"{}\"", path));
  }
}

void folder::send(std::string_view path, const request& incoming, response& reply,
                  std::string_view content_type) const {
  weft::detail::require_fiber("folder::send()");
  const auto refuse = [&reply] { reply.fail(404, "nothing is at this path"); };
  if (is_hidden(path)) return refuse();
  std::string name = fmt::format("./{}", path);
  const auto open = [&] { return open_beneath(path_, name); };
  result<open_file> file = weft::detail::blocking(open, nullptr, weft::detail::pool_kind::files);
  const bool is_folder = file && S_ISDIR(file->details.st_mode);
  if (is_folder) {
    name += "/index.html";
    file = weft::detail::blocking(open, nullptr, weft::detail::pool_kind::files);
  }
  if (file ? !S_ISREG(file->details.st_mode) : means_not_found(file.error())) return refuse();
  if (!file) throw std::system_error(file.error(), "cannot open a file to send");
  if (is_folder && !incoming.path().ends_with('/')) return redirect_to_folder(incoming, reply);
  send_file(*file, content_type.empty() ? type_of(name) : content_type, incoming, reply);
}

}  // namespace weft::http
