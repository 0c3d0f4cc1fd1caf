compare_library = static_library('weft-compare-parts',
  files(
    'chart.cpp',
    'client.cpp',
    'comparison.cpp',
    'costs.cpp',
    'design.cpp',
    'figures.cpp',
    'generator.cpp',
    'load.cpp',
    'load_charts.cpp',
    'options.cpp',
    'probes.cpp',
    'progress.cpp',
    'real_run.cpp',
    'render.cpp',
    'report.cpp',
    'results_json.cpp',
    'scenarios.cpp',
    'server.cpp',
    'simulated_run.cpp',
    'timer_wheels.cpp',
    'tradeoffs.cpp',
    'trials.cpp',
    'verdict.cpp',
    'wire.cpp',
  ),
  dependencies: [weft_dep, tools_common_dep, json_dep, boost_headers],
)
compare_dep = declare_dependency(link_with: compare_library, dependencies: tools_common_dep)

program_sources += {
  'weft-compare': {'sources': files('main.cpp'), 'dependencies': [compare_dep]},
}
