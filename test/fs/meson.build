test_sources += files(
  'append_log_test.cpp',
  'file_test.cpp',
)
