test_sources += files(
  'bench_test.cpp',
  'compare_parts_test.cpp',
  'compare_test.cpp',
  'doctor_test.cpp',
  'http_reply_test.cpp',
  'simulated_loads_test.cpp',
  'soak_test.cpp',
  'verdict_test.cpp',
)
