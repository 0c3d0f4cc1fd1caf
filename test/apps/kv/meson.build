test_sources += files(
  'clients_test.cpp',
  'differential_test.cpp',
  'disk_space_test.cpp',
  'durability_test.cpp',
  'memory_test.cpp',
  'partition_test.cpp',
  'protocol_test.cpp',
  'transaction_test.cpp',
)
