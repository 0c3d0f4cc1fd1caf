program_sources += {
  'weft-doctor': {'sources': files('checks.cpp', 'main.cpp')},
}
