sources += files(
  'src/aligned_buffer.cpp',
  'src/append_log.cpp',
  'src/crc32c.cpp',
  'src/error.cpp',
  'src/file.cpp',
  'src/lock_file.cpp',
  'src/log_format.cpp',
  'src/log_segment.cpp',
  'src/operations.cpp',
  'src/replace_file.cpp',
  'src/system_calls.cpp',
)
