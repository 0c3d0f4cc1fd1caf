program_sources += {
  'weft-soak': {
    'sources': files(
      'client.cpp',
      'http_model.cpp',
      'kv_model.cpp',
      'main.cpp',
      'server.cpp',
      'soak.cpp',
      'wire.cpp',
    ),
    'dependencies': [tools_common_dep],
    'install': false,
  },
}
