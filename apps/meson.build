program_sources = {
  'weft-httpd': {'sources': files('httpd/main.cpp')},
}
