tools_common_library = static_library('weft-tools-common',
  files('child_process.cpp', 'cpu_time.cpp', 'http_reply.cpp', 'interruption.cpp', 'machine.cpp',
        'text_table.cpp', openssl.found() ? 'tls_filter.cpp' : 'without_openssl.cpp',
        nghttp2.found() ? 'http2_filter.cpp' : 'without_nghttp2.cpp'),
  dependencies: [weft_dep, openssl, nghttp2],
)
# Its headers are spelled "common/NAME.hpp".
tools_common_dep = declare_dependency(link_with: tools_common_library,
                                      include_directories: include_directories('..'))
