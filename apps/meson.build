kv_main = files('kv/main.cpp')
kv_library = static_library('weft-kv-parts',
  files(
    'kv/commands/command.cpp',
    'kv/commands/connection_commands.cpp',
    'kv/commands/interpreter.cpp',
    'kv/commands/key_commands.cpp',
    'kv/commands/pipeline.cpp',
    'kv/commands/server_commands.cpp',
    'kv/commands/string_commands.cpp',
    'kv/keys/database.cpp',
    'kv/keys/glob.cpp',
    'kv/keys/key.cpp',
    'kv/keys/keyspace.cpp',
    'kv/keys/partition.cpp',
    'kv/keys/shard.cpp',
    'kv/keys/staged_writes.cpp',
    'kv/keys/watch_set.cpp',
    'kv/memory/memory_budget.cpp',
    'kv/memory/process_memory.cpp',
    'kv/options.cpp',
    'kv/protocol/resp_parser.cpp',
    'kv/protocol/session.cpp',
    'kv/storage/compactor.cpp',
    'kv/storage/copies.cpp',
    'kv/storage/disk_reserve.cpp',
    'kv/storage/journal.cpp',
    'kv/storage/record.cpp',
    'kv/storage/recovery.cpp',
    'kv/store.cpp',
    'kv/writer.cpp',
  ),
  dependencies: [weft_dep, boost_headers, cli11_headers,
                 dependency('libsodium', include_type: 'system')],
)
kv_dep = declare_dependency(link_with: kv_library, include_directories: include_directories('.'),
                            dependencies: boost_headers)

httpd_library = static_library('weft-httpd-parts', 'httpd/service.cpp', dependencies: weft_dep)
httpd_dep = declare_dependency(link_with: httpd_library, include_directories: include_directories('.'))

program_sources = {
  'weft-gateway': {'sources': files('gateway/main.cpp')},
  'weft-httpd': {'sources': files('httpd/main.cpp'), 'dependencies': [httpd_dep]},
  'weft-kv': {'sources': kv_main, 'dependencies': [kv_dep]},
  'weft-starter': {'sources': files('starter/main.cpp'), 'install': false},
  'weft-proxy': {'sources': files('proxy/main.cpp')},
}
