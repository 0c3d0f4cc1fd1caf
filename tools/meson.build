json_dep = dependency('nlohmann_json', include_type: 'system')

compare_library = static_library('weft-compare-parts',
  files(
    'compare/comparison.cpp',
    'compare/generator.cpp',
    'compare/http_client.cpp',
    'compare/load.cpp',
    'compare/machine.cpp',
    'compare/render.cpp',
    'compare/report.cpp',
    'compare/results_json.cpp',
    'compare/server_process.cpp',
    'compare/stalled_sleep.cpp',
  ),
  dependencies: [weft_dep, json_dep, boost_headers],
)
compare_dep = declare_dependency(link_with: compare_library,
                                 include_directories: include_directories('.'))

program_sources += {
  'weft-compare': {'sources': files('compare/main.cpp'), 'dependencies': [compare_dep]},
}
