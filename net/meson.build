sources += files(
  'src/address.cpp',
  'src/buffered_reader.cpp',
  'src/buffered_writer.cpp',
  'src/connection.cpp',
  'src/http/request.cpp',
  'src/http/request_parser.cpp',
  'src/http/response.cpp',
  'src/http/router.cpp',
  'src/http/server.cpp',
  'src/listen_options.cpp',
  'src/serve.cpp',
  'src/socket.cpp',
)
