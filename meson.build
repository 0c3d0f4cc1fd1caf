project('weft', 'cpp',
  version: '0.1.0',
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

# Without it, one large frame can step over a fiber stack's guard. Users' code needs it too.
fiber_flags = ['-fstack-clash-protection']
with_steal = not get_option('steal').disabled()

public_dependencies = [
  dependency('fmt', version: '>= 9', include_type: 'system'),
  dependency('threads'),
]
boost_headers = dependency('boost', version: '>= 1.74', include_type: 'system')
private_dependencies = [
  dependency('boost', version: '>= 1.74', modules: ['context'], include_type: 'system'),
  dependency('liburing', version: '>= 2.3', include_type: 'system'),
  dependency('CLI11', include_type: 'system'),
]

sources = []
includes = []
foreach layer : ['core', 'reactor', 'net', 'fs']
  includes += include_directories(layer / 'include')
  subdir(layer)
endforeach

# Stealing and the one file that wires it in. Nothing else is compiled differently without it.
steal_sources = []
steal_includes = []
if with_steal
  steal_includes += include_directories('steal/include')
  subdir('steal')
endif
wiring = static_library('weft-wiring', steal_sources, 'reactor/src/wiring.cpp',
  include_directories: includes + steal_includes,
  dependencies: public_dependencies,
  cpp_args: fiber_flags + ['-DWEFT_STEAL=@0@'.format(with_steal.to_int())],
)

weft_library = library('weft', sources,
  link_whole: wiring,
  include_directories: includes,
  dependencies: public_dependencies + private_dependencies,
  cpp_args: fiber_flags + ['-DWEFT_VERSION="@0@"'.format(meson.project_version())],
)
weft_dep = declare_dependency(
  link_with: weft_library,
  include_directories: includes,
  dependencies: public_dependencies,
  compile_args: fiber_flags,
)
meson.override_dependency('weft', weft_dep)

if get_option('programs') and not meson.is_subproject()
  subdir('apps')
  subdir('tools')

  # Defined here, so that they land at the top of the build folder.
  programs = {}
  foreach name, program : program_sources
    programs += {name: executable(name, program['sources'],
                                  dependencies: [weft_dep] + program.get('dependencies', []))}
  endforeach

  if get_option('tests')
    subdir('test')
  endif
endif
