compare_includes = include_directories('include')

# It is installed, so that users can put their own services under the simulation.
compare_library = static_library('weft-compare',
  files(
    'load/client.cpp',
    'load/generator.cpp',
    'load/load.cpp',
    'load/scenarios.cpp',
    'load/wire.cpp',
    'options/design.cpp',
    'options/options.cpp',
    'options/server_url.cpp',
    'options/values.cpp',
    'program.cpp',
    'report/chart.cpp',
    'report/load_charts.cpp',
    'report/method_notes.cpp',
    'report/render.cpp',
    'report/report.cpp',
    'report/results_json.cpp',
    'report/spelling.cpp',
    'report/verdict.cpp',
    'run/admin_client.cpp',
    'run/comparison.cpp',
    'run/figures.cpp',
    'run/judgement.cpp',
    'run/paired_ratio.cpp',
    'run/probes.cpp',
    'run/progress.cpp',
    'run/real_run.cpp',
    'run/server.cpp',
    'run/server_metrics.cpp',
    'run/simulated_run.cpp',
    'tradeoffs/costs.cpp',
    'tradeoffs/timer_wheels.cpp',
    'tradeoffs/tradeoffs.cpp',
    'tradeoffs/trials.cpp',
  ),
  link_whole: [tools_common_library, httpd_library],
  include_directories: [compare_includes, include_directories('..', '../../apps')],
  dependencies: [weft_dep, json_dep, boost_headers, openssl, nghttp2],
  install: true,
)
install_headers('include/weft/compare.hpp', subdir: 'weft')
import('pkgconfig').generate(
  name: 'weft-compare',
  description: 'The simulation of weft-compare, for services of your own',
  libraries: ['-L${libdir}', '-lweft-compare',
              openssl.found() ? openssl.partial_dependency(link_args: true, links: true) : [],
              nghttp2.found() ? nghttp2.partial_dependency(link_args: true, links: true) : []],
  requires: 'weft',
)

compare_dep = declare_dependency(link_with: compare_library, include_directories: compare_includes,
                                 dependencies: tools_common_dep)

program_sources += {
  'weft-compare': {'sources': files('main.cpp'), 'dependencies': [compare_dep]},
}
