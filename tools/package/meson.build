# What `meson install` puts beside the library: the headers, weft.pc and the CMake package.

foreach layer : layers + ['tools/package']
  install_subdir(meson.project_source_root() / layer / 'include/weft',
                 install_dir: get_option('includedir'))
endforeach

# Only for linking. Boost's -isystem/usr/include would hide the C library's headers from libstdc++.
private_libraries = [liburing.partial_dependency(link_args: true, links: true)]
foreach optional : [openssl, nghttp2]
  if optional.found()
    private_libraries += optional.partial_dependency(link_args: true, links: true)
  endif
endforeach
# Meson names Boost's shared library by its path, which -static refuses. So where the linker finds it
# without help, it is named as any other library is.
if cpp.find_library('boost_context', required: false).found()
  private_libraries += '-lboost_context'
else
  private_libraries += boost_context.partial_dependency(link_args: true, links: true)
endif

fallback_folders = []
if get_option('default_library') != 'shared' and not cpp.find_library('fmt', static: true, required: false).found()
  static_library('fmt', 'static_fmt.cpp',
    dependencies: fmt.partial_dependency(compile_args: true, includes: true),
    cpp_args: '-fno-inline',
    override_options: ['b_lto=false', 'unity=off'],
    install: true,
    install_dir: get_option('libdir') / 'weft',
  )
  # A folder that is named through -Wl is searched after the system's, so only -static comes here.
  fallback_folders += '-Wl,-L${libdir}/weft'
endif

# The library is named by flags. Given the target, Meson would also make users find CLI11.
import('pkgconfig').generate(
  name: 'weft',
  description: 'A thread-per-core fiber runtime for Linux services',
  libraries: ['-L${libdir}', '-lweft', public_dependencies, static_only ? private_libraries : [],
              fallback_folders],
  libraries_private: private_libraries,
  extra_cflags: ['-std=c++20'] + public_flags,
)

cmake_folder = get_option('libdir') / 'cmake/weft'
install_data('weftConfig.cmake', install_dir: cmake_folder)
configure_file(input: 'weftConfigVersion.cmake.in', output: '@BASENAME@',
               configuration: {'version': meson.project_version(), 'series': series},
               install_dir: cmake_folder)
