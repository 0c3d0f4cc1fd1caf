test_sources += files(
  'admin_test.cpp',
  'connection_test.cpp',
  'faults_test.cpp',
  'http/http_test.cpp',
  'http/metrics_test.cpp',
  'http/pipelining_test.cpp',
  'resolve_test.cpp',
  'serve_test.cpp',
  'socket_kinds_test.cpp',
  'socket_test.cpp',
  'tls_test.cpp',
  'transport_test.cpp',
)
