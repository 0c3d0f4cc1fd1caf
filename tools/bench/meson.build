bench_library = static_library('weft-bench-parts',
  files(
    'group_rows.cpp',
    'group_work.cpp',
    'http2_arms.cpp',
    'http2_rows.cpp',
    'load_client.cpp',
    'options.cpp',
    'program_arms.cpp',
    'report_json.cpp',
    'report_text.cpp',
    'results.cpp',
    'rows.cpp',
    'runner.cpp',
    'server_arms.cpp',
    'supervision.cpp',
    'tail_arms.cpp',
    'tls_arms.cpp',
    'traffic.cpp',
    'work.cpp',
    'workbench.cpp',
  ),
  dependencies: [weft_dep, compare_dep, json_dep, boost_headers],
)
bench_dep = declare_dependency(link_with: bench_library, dependencies: compare_dep)

program_sources += {
  'weft-bench': {'sources': files('main.cpp'), 'dependencies': [bench_dep]},
  'weft-bench-echo': {'sources': files('echo_server.cpp')},
  'weft-bench-grpc': {'sources': files('grpc_server.cpp')},
}

subdir('peers')
