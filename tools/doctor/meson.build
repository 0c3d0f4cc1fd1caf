program_sources += {
  'weft-doctor': {'sources': files('checks.cpp', 'main.cpp'), 'dependencies': [boost_headers]},
}
