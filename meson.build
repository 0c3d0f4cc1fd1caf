project('weft', 'cpp',
  version: '0.2.0',
  meson_version: '>= 1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=3', 'werror=true',
                    'default_library=static'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments('-Wconversion', '-Wsign-conversion', '-Wshadow', '-Wold-style-cast',
                              '-Wnon-virtual-dtor', '-Woverloaded-virtual', '-Wformat=2',
                              '-Wimplicit-fallthrough'),
  # Or position-independent code could not inline the library's own functions.
  '-fno-semantic-interposition',
  language: 'cpp',
)

with_steal = not get_option('steal').disabled()
static_only = get_option('default_library') == 'static'

# For weft, and for all code that uses it.
public_flags = [
  # Without it, one large frame can step over a fiber stack's guard.
  '-fstack-clash-protection',
  # These keep errno and the thread's identity right after a fiber has moved: see thread_lookup.cpp.
  '-D__const__=__pure__',
  '-D__errno_location=weft_errno_location',
  '-Dpthread_self=weft_pthread_self',
  # Keeps fmt::format in <fmt/core.h> on fmt 12.2. With <fmt/format.h> instead, fmt 9 would compile
  # its whole formatter again in each file that formats into a buffer.
  '-DFMT_DEPRECATED_HEAVY_CORE',
]
fmt = dependency('fmt', version: '>= 9', include_type: 'system')
public_dependencies = [fmt, dependency('threads')]
# What the library links with. weft.pc takes them from here, and the CMake package from weft.pc.
boost_context = dependency('boost', version: '>= 1.74', modules: ['context'], include_type: 'system')
liburing = dependency('liburing', version: '>= 2.3', include_type: 'system')
openssl = dependency('openssl', version: '>= 3', required: get_option('tls'), include_type: 'system')
nghttp2 = dependency('libnghttp2', version: '>= 1.52', required: get_option('http2'), include_type: 'system')
# Version 1.57 has added it against floods of resets, and Debian has put it into its 1.52.
if nghttp2.found() and not cpp.has_function('nghttp2_option_set_stream_reset_rate_limit', dependencies: nghttp2)
  assert(not get_option('http2').enabled(), 'HTTP/2 needs nghttp2 1.57, or an older one with its security fixes')
  nghttp2 = dependency('', required: false)
endif
private_dependencies = [boost_context, liburing, openssl, nghttp2]
# Headers only, so an installed weft does not need them.
boost_headers = dependency('boost', version: '>= 1.74', include_type: 'system')
cli11_headers = dependency('CLI11', include_type: 'system')

layers = ['core', 'reactor', 'net', 'fs']
sources = []
# weft.hpp sees every layer, so it belongs to none.
includes = [include_directories('tools/package/include')]
# Headers that are not installed are named by their whole paths, as in "core/src/fiber/scheduler.hpp".
private_includes = [include_directories('.')]
foreach layer : layers
  includes += include_directories(layer / 'include')
  subdir(layer)
endforeach

# A warning from a compiler that weft has not met must not stop somebody else's build.
library_options = meson.is_subproject() ? ['werror=false'] : []

# To count transfers, the compiler reports every access to memory but those of the simulator itself.
instrumentation = []
simulator = []
if get_option('transfers')
  instrumentation = ['-fsanitize=thread', '-U__SANITIZE_THREAD__', '-Wno-tsan',
                     '--param=tsan-instrument-func-entry-exit=0']
  simulator = static_library('weft-simulator', simulator_sources, access_hooks,
    include_directories: includes + private_includes,
    dependencies: public_dependencies,
    cpp_args: public_flags,
    # Meson cannot link a library whole if its files fill their last batch exactly.
    override_options: library_options + ['unity_size=100'],
  )
else
  sources += simulator_sources
endif

# Stealing and the one file that wires it in. Nothing else is compiled differently without it.
steal_sources = []
if with_steal
  subdir('steal')
endif
wiring = static_library('weft-wiring', steal_sources, 'reactor/src/runtime/wiring.cpp',
  include_directories: includes + private_includes,
  dependencies: public_dependencies,
  cpp_args: public_flags + instrumentation + ['-DWEFT_STEAL=@0@'.format(with_steal.to_int())],
  override_options: library_options,
)

# Any minor version may change the interface, so compatibility goes by MAJOR.MINOR.
version_parts = meson.project_version().split('.')
series = '@0@.@1@'.format(version_parts[0], version_parts[1])

weft_library = library('weft', sources,
  link_whole: [wiring, simulator],
  include_directories: includes + private_includes,
  dependencies: public_dependencies + private_dependencies + [cli11_headers],
  cpp_args: public_flags + instrumentation + ['-DWEFT_VERSION="@0@"'.format(meson.project_version())],
  override_options: library_options,
  cpp_pch: 'core/pch/precompiled.hpp',
  version: meson.project_version(),
  soversion: series,
  # A parent project's programs need a shared weft at run time, and nothing else of it.
  install: not (meson.is_subproject() and static_only),
)
weft_dep = declare_dependency(
  link_with: weft_library,
  include_directories: includes,
  dependencies: public_dependencies,
  compile_args: public_flags,
)
meson.override_dependency('weft', weft_dep)

if meson.is_subproject()
  subdir_done()
endif

subdir('tools/package')

if get_option('programs')
  subdir('apps')
  subdir('tools')

  # Defined here, so that they land at the top of the build folder.
  programs = {}
  foreach name, program : program_sources
    programs += {name: executable(name, program['sources'],
      dependencies: [weft_dep] + program.get('dependencies', []),
      install: program.get('install', true),
      install_rpath: static_only ? '' : get_option('prefix') / get_option('libdir'),
    )}
  endforeach

  if get_option('tests')
    subdir('test')
  endif
endif
