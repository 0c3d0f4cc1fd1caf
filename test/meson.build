catch2_dep = dependency('catch2', include_type: 'system')
sanitized = get_option('b_sanitize') not in ['none', []]

suites = {
  'core': files(
    'core/cancellation_test.cpp',
    'core/context_test.cpp',
    'core/scheduling_test.cpp',
    'core/spawn_test.cpp',
    'core/stack_test.cpp',
    'core/timer_wheel_test.cpp',
    'core/wait_test.cpp',
  ),
  'reactor': files(
    'reactor/confinement_test.cpp',
    'reactor/io_test.cpp',
    'reactor/program_test.cpp',
    'reactor/runtime_test.cpp',
    'reactor/sharded_test.cpp',
  ),
  'net': files(
    'net/connection_test.cpp',
    'net/http_test.cpp',
    'net/serve_test.cpp',
    'net/socket_test.cpp',
  ),
  'apps': files(
    'apps/httpd_test.cpp',
    'apps/readme_test.cpp',
  ),
  'tools': files(
    'tools/compare_test.cpp',
  ),
}
if with_steal
  suites += {'steal': files(
    'steal/rescue_test.cpp',
    'steal/steal_queue_test.cpp',
    'steal/stealing_test.cpp',
  )}
endif

test_sources = files('support/expect.cpp', 'support/main.cpp', 'support/process.cpp',
                     'support/variants.cpp')
foreach name, files : suites
  test_sources += files
endforeach

tests = executable('weft-tests', test_sources,
  dependencies: [weft_dep, catch2_dep, compare_dep, json_dep],
  cpp_args: [
    '-DWEFT_CATCH2_MAJOR=' + catch2_dep.version().split('.')[0],
    '-DWEFT_SANITIZED=@0@'.format(sanitized.to_int()),
    '-DWEFT_BUILD_DIR="@0@"'.format(meson.project_build_root()),
  ],
  # Unoptimised, a test compiles several times as fast. The library under test keeps the
  # build's setting, and so does everything under link-time optimisation.
  override_options: get_option('b_lto') ? [] : ['optimization=0'],
)

# The manual's programs are compiled from the manual itself.
extract_example = find_program('support/extract-example')
examples = [executable('readme-example',
  custom_target(input: '../README.md', output: 'readme-example.cpp', capture: true,
                command: [extract_example, '@INPUT@', '1']),
  dependencies: weft_dep,
)]

program_list = []
foreach name, program : programs
  program_list += program
endforeach

foreach name, files : suites
  test(name, tests, args: ['[@0@]'.format(name)], depends: examples + program_list, timeout: 900,
       env: {'TSAN_OPTIONS': 'halt_on_error=1', 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
             'MALLOC_PERTURB_': '0'})
endforeach
