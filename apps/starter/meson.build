# A project of its own: copy this folder, then run `meson setup build && ninja -C build`.
project('notes', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])

# An installed weft, or else the one that subprojects/weft.wrap names.
executable('notes', 'main.cpp', dependencies: dependency('weft'), install: true)
