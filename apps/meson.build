kv_main = files('kv/main.cpp')
kv_library = static_library('weft-kv-parts',
  files(
    'kv/journal.cpp',
    'kv/pipeline.cpp',
    'kv/record.cpp',
    'kv/resp_parser.cpp',
    'kv/session.cpp',
    'kv/shard.cpp',
    'kv/store.cpp',
    'kv/table.cpp',
  ),
  dependencies: [weft_dep, boost_headers],
)
kv_dep = declare_dependency(link_with: kv_library, include_directories: include_directories('.'))

program_sources = {
  'weft-httpd': {'sources': files('httpd/main.cpp')},
  'weft-kv': {'sources': kv_main, 'dependencies': [kv_dep]},
  'weft-starter': {'sources': files('starter/main.cpp'), 'install': false},
  'weft-proxy': {'sources': files('proxy/main.cpp')},
}
