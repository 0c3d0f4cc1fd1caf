catch2_dep = dependency('catch2', include_type: 'system')
sanitized = get_option('b_sanitize') not in ['none', []]

# A suite is a Catch2 tag. The longest come first, so that none runs alone at the end.
suites = ['tools', 'fs', 'apps', 'reactor', 'net', 'kv', 'core', 'sync']
test_sources = files(
  'support/confine.cpp',
  'support/expect.cpp',
  'support/faulty_disk.cpp',
  'support/faulty_ring.cpp',
  'support/faulty_sockets.cpp',
  'support/http2.cpp',
  'support/process.cpp',
  'support/skip.cpp',
  'support/variants.cpp',
)
foreach folder : ['core', 'reactor', 'net', 'fs', 'apps', 'tools']
  subdir(folder)
endforeach
test_arguments = [
  '-DWEFT_CATCH2_MAJOR=' + catch2_dep.version().split('.')[0],
  '-DWEFT_SANITIZED=@0@'.format(sanitized.to_int()),
  '-DWEFT_BUILD_DIR="@0@"'.format(meson.project_build_root()),
  '-DWEFT_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
]

# Apart, because Catch2 2 puts its implementation in whichever file asks before including it.
runner = static_library('runner', 'main.cpp', dependencies: catch2_dep, cpp_args: test_arguments,
                        override_options: ['optimization=0', 'b_lto=false'])

# Unoptimised, a test compiles several times as fast. The library keeps the build's setting.
test_options = ['optimization=0']

parts = [runner]
if with_steal
  suites += 'steal'
  parts += static_library('steal-tests',
    files('steal/borrowing_test.cpp', 'steal/rescue_test.cpp',
          'steal/steal_queue_test.cpp', 'steal/stealing_test.cpp',
          'steal/switching_test.cpp', 'steal/watching_test.cpp'),
    include_directories: private_includes,
    dependencies: [weft_dep, catch2_dep],
    cpp_args: test_arguments,
    override_options: test_options,
  )
endif

tests = executable('weft-tests', test_sources,
  link_whole: parts,
  include_directories: private_includes,
  dependencies: [weft_dep, catch2_dep, bench_dep, compare_dep, json_dep, kv_dep,
                 dependency('liburing', include_type: 'system')],
  cpp_args: test_arguments,
  cpp_pch: 'pch/precompiled.hpp',
  override_options: test_options,
)

# Optimised together with the library, these are where a compiler would carry per-thread state across
# a switch. CI builds them with link-time optimisation, by GCC and by Clang. The first declaration
# that the linker meets is the one that counts, so the file without weft's flags comes first.
unflagged = static_library('unflagged', 'core/fiber/unflagged.cpp', build_by_default: false)
flagged = static_library('flagged', 'core/fiber/context_test.cpp', 'support/expect.cpp',
  'support/skip.cpp', 'support/variants.cpp',
  include_directories: private_includes,
  dependencies: [weft_dep, catch2_dep],
  cpp_args: test_arguments,
  build_by_default: false,
)
executable('context-tests',
  link_whole: [unflagged, flagged, runner],
  dependencies: [weft_dep, catch2_dep],
  build_by_default: false,
)

executable('count-transfers', 'reactor/sim/count_transfers.cpp', dependencies: weft_dep,
           build_by_default: get_option('transfers'))

subdir('manual')

program_list = [executable('weft-kv-faulty', kv_main, 'support/faulty_disk.cpp',
                           dependencies: [weft_dep, kv_dep]),
                executable('first-descriptor', 'support/first_descriptor.cpp',
                           dependencies: weft_dep, override_options: test_options)]
program_list += shared_module('loadable', 'support/loadable.cpp', name_prefix: '',
                              override_options: ['b_sanitize=none'])
foreach name, program : programs
  program_list += program
endforeach

foreach name : suites
  test(name, tests, args: ['--warn', 'NoAssertions', '[@0@]'.format(name)],
       depends: examples + program_list, timeout: 900,
       env: {'TSAN_OPTIONS': 'halt_on_error=1', 'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
             'MALLOC_PERTURB_': '0'})
endforeach
