compare_library = static_library('weft-compare-parts',
  files(
    'load/client.cpp',
    'load/generator.cpp',
    'load/load.cpp',
    'load/scenarios.cpp',
    'load/wire.cpp',
    'options/design.cpp',
    'options/options.cpp',
    'report/chart.cpp',
    'report/load_charts.cpp',
    'report/render.cpp',
    'report/report.cpp',
    'report/results_json.cpp',
    'report/verdict.cpp',
    'run/comparison.cpp',
    'run/figures.cpp',
    'run/probes.cpp',
    'run/progress.cpp',
    'run/real_run.cpp',
    'run/server.cpp',
    'run/simulated_run.cpp',
    'tradeoffs/costs.cpp',
    'tradeoffs/timer_wheels.cpp',
    'tradeoffs/tradeoffs.cpp',
    'tradeoffs/trials.cpp',
  ),
  dependencies: [weft_dep, tools_common_dep, json_dep, boost_headers],
)
compare_dep = declare_dependency(link_with: compare_library, dependencies: tools_common_dep)

program_sources += {
  'weft-compare': {'sources': files('main.cpp'), 'dependencies': [compare_dep]},
}
