sources += files(
  'src/address.cpp',
  'src/admin/admin_routes.cpp',
  'src/admin/admin_server.cpp',
  'src/admin/browser_guard.cpp',
  'src/binding.cpp',
  'src/buffered_reader.cpp',
  'src/buffered_writer.cpp',
  'src/connection.cpp',
  'src/datagram_socket.cpp',
  'src/endings.cpp',
  'src/http/request.cpp',
  'src/http/request_parser.cpp',
  'src/http/response.cpp',
  'src/http/route_meter.cpp',
  'src/http/router.cpp',
  'src/http/server.cpp',
  'src/http/target.cpp',
  'src/listen_options.cpp',
  'src/listener.cpp',
  'src/lookup_threads.cpp',
  'src/resolve.cpp',
  'src/serve.cpp',
  'src/socket.cpp',
  'src/socket_base.cpp',
  'src/tls/connecting.cpp',
  'src/tls/errors.cpp',
  'src/tls/listen_options.cpp',
  'src/transport.cpp',
)

if openssl.found()
  sources += files(
    'src/tls/client.cpp',
    'src/tls/context.cpp',
    'src/tls/engine.cpp',
    'src/tls/openssl.cpp',
    'src/tls/secure_layer.cpp',
    'src/tls/server.cpp',
  )
else
  sources += files('src/tls/without_openssl.cpp')
endif
