catch2_dep = dependency('catch2', include_type: 'system')
sanitized = get_option('b_sanitize') not in ['none', []]

# A suite is a Catch2 tag.
suites = ['kv', 'core', 'sync', 'reactor', 'net', 'fs', 'apps', 'tools']
test_sources = files(
  'support/expect.cpp',
  'support/faulty_disk.cpp',
  'support/process.cpp',
  'support/variants.cpp',
  'core/cancellation_test.cpp',
  'core/channel_test.cpp',
  'core/context_test.cpp',
  'core/locks_test.cpp',
  'core/log_test.cpp',
  'core/scheduling_test.cpp',
  'core/spawn_test.cpp',
  'core/stack_test.cpp',
  'core/structure_test.cpp',
  'core/this_fiber_test.cpp',
  'core/timer_wheel_test.cpp',
  'core/timers_test.cpp',
  'core/wait_test.cpp',
  'reactor/allocation_test.cpp',
  'reactor/confinement_test.cpp',
  'reactor/io_test.cpp',
  'reactor/outside_world_test.cpp',
  'reactor/program_test.cpp',
  'reactor/runtime_test.cpp',
  'reactor/shard_calls_test.cpp',
  'reactor/sharded_test.cpp',
  'net/connection_test.cpp',
  'net/faults_test.cpp',
  'net/http_test.cpp',
  'net/serve_test.cpp',
  'net/socket_kinds_test.cpp',
  'net/socket_test.cpp',
  'fs/append_log_test.cpp',
  'fs/file_test.cpp',
  'apps/httpd_test.cpp',
  'apps/kv_durability_test.cpp',
  'apps/kv_test.cpp',
  'apps/proxy_test.cpp',
  'apps/readme_test.cpp',
  'tools/compare_test.cpp',
)
if with_steal
  suites += 'steal'
  test_sources += files(
    'steal/rescue_test.cpp',
    'steal/steal_queue_test.cpp',
    'steal/stealing_test.cpp',
  )
endif

tests = executable('weft-tests', test_sources,
  link_whole: runner,
  dependencies: [weft_dep, catch2_dep, compare_dep, json_dep],
  cpp_args: test_arguments,
  cpp_pch: 'support/precompiled.hpp',
  # Unoptimised, a test compiles several times as fast. The library keeps the build's setting, and
  # so does everything under link-time optimisation.
  override_options: get_option('b_lto') ? [] : ['optimization=0'],
)

# The manual's programs are compiled from the manual itself.
extract_example = find_program('support/extract-example')
examples = [executable('readme-example',
  custom_target(input: '../README.md', output: 'readme-example.cpp', capture: true,
                command: [extract_example, '@INPUT@', '1']),
  dependencies: weft_dep,
)]

program_list = [executable('weft-kv-faulty', kv_main, 'support/faulty_disk.cpp',
                           dependencies: [weft_dep, kv_dep])]
foreach name, program : programs
  program_list += program
endforeach

foreach name : suites
  test(name, tests, args: ['[@0@]'.format(name)], depends: examples + program_list, timeout: 900,
       env: {'TSAN_OPTIONS': 'halt_on_error=1', 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
             'MALLOC_PERTURB_': '0'})
endforeach
