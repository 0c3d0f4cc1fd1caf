// Files as the bodies of responses.
#pragma once

#include <weft/net/http/request.hpp>
#include <weft/net/http/response.hpp>

#include <string>
#include <string_view>

namespace weft::http {

/// A folder that no path can leave, by ".." or by a symbolic link. The kernel sees to that, from
/// Linux 5.6 on. Any fiber may use it.
class folder {
 public:
  /// Throws `std::system_error` if there is no such folder.
  explicit folder(const std::string& path);

  /// Answers with the file at `path` below the folder, or with the index.html of a folder there.
  /// Anything else gets 404, and so does a name that begins with a dot, other than ".well-known".
  /// Without a `content_type`, the file's extension decides. It honours HEAD, If-None-Match and one
  /// Range.
  void send(std::string_view path, const request& incoming, response& reply,
            std::string_view content_type = {}) const;

 private:
  std::string path_;
};

}  // namespace weft::http
