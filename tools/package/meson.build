# What `meson install` puts beside the library: the headers, weft.pc and the CMake package.

foreach layer : layers
  install_subdir(meson.project_source_root() / layer / 'include/weft',
                 install_dir: get_option('includedir'))
endforeach

# The library is named by flags. Given the target, Meson would also make users find CLI11.
import('pkgconfig').generate(
  name: 'weft',
  description: 'A thread-per-core fiber runtime for Linux services',
  libraries: ['-L${libdir}', '-lweft', public_dependencies, static_only ? private_dependencies : []],
  libraries_private: private_dependencies,
  extra_cflags: ['-std=c++20'] + public_flags,
)

cmake_folder = get_option('libdir') / 'cmake/weft'
install_data('weftConfig.cmake', install_dir: cmake_folder)
configure_file(input: 'weftConfigVersion.cmake.in', output: '@BASENAME@',
               configuration: {'version': meson.project_version(), 'series': series},
               install_dir: cmake_folder)
