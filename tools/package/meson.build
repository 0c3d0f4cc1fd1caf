# What `meson install` puts beside the library: the headers, weft.pc and the CMake package.

foreach layer : layers
  install_subdir(meson.project_source_root() / layer / 'include/weft',
                 install_dir: get_option('includedir'))
endforeach

# Only for linking. Boost's -isystem/usr/include would hide the C library's headers from libstdc++.
private_libraries = []
foreach each : private_dependencies
  private_libraries += each.partial_dependency(link_args: true, links: true)
endforeach

# The library is named by flags. Given the target, Meson would also make users find CLI11.
import('pkgconfig').generate(
  name: 'weft',
  description: 'A thread-per-core fiber runtime for Linux services',
  libraries: ['-L${libdir}', '-lweft', public_dependencies, static_only ? private_libraries : []],
  libraries_private: private_libraries,
  extra_cflags: ['-std=c++20'] + public_flags,
)

cmake_folder = get_option('libdir') / 'cmake/weft'
install_data('weftConfig.cmake', install_dir: cmake_folder)
configure_file(input: 'weftConfigVersion.cmake.in', output: '@BASENAME@',
               configuration: {'version': meson.project_version(), 'series': series},
               install_dir: cmake_folder)
