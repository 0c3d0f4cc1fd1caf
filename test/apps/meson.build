test_sources += files(
  'httpd_test.cpp',
  'kv/clients_test.cpp',
  'kv/differential_test.cpp',
  'kv/disk_space_test.cpp',
  'kv/durability_test.cpp',
  'kv/memory_test.cpp',
  'kv/partition_test.cpp',
  'kv/protocol_test.cpp',
  'kv/transaction_test.cpp',
  'manual_test.cpp',
  'proxy_test.cpp',
)
