# The sources in src/log include their headers, and those in src, by the path from src.
private_includes += include_directories('src')

sources += files(
  'src/aligned_buffer.cpp',
  'src/crc32c.cpp',
  'src/error.cpp',
  'src/file.cpp',
  'src/lock_file.cpp',
  'src/log/append_log.cpp',
  'src/log/backup.cpp',
  'src/log/destination.cpp',
  'src/log/folder.cpp',
  'src/log/format.cpp',
  'src/log/layout.cpp',
  'src/log/manifest.cpp',
  'src/log/reader.cpp',
  'src/log/recovery.cpp',
  'src/log/salvage.cpp',
  'src/log/writer.cpp',
  'src/operations.cpp',
  'src/replace_file.cpp',
  'src/system_calls.cpp',
)
