steal_sources += files(
  'src/gang.cpp',
  'src/patrol.cpp',
  'src/rescue.cpp',
  'src/thief.cpp',
  'src/watch.cpp',
)
