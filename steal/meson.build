steal_sources += files(
  'src/rescue.cpp',
  'src/thief.cpp',
  'src/watch.cpp',
)
