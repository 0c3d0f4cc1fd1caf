test_sources += files(
  'append_log_test.cpp',
  'file_test.cpp',
  'group_limit_test.cpp',
  'log_copy_test.cpp',
  'log_crash_test.cpp',
  'log_damage_test.cpp',
  'old_folder_test.cpp',
  'replace_file_test.cpp',
  'shortage_test.cpp',
)

# Tells the tests where the stored data folders are.
configure_file(output: 'fixtures.hpp',
               configuration: {'WEFT_FS_FIXTURES': '"@0@"'.format(meson.current_source_dir())})
