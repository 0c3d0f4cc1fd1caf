# A project of its own: copy this folder, then run
#   cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(notes LANGUAGES CXX)

# If weft is installed in an unusual place, name it with -DCMAKE_PREFIX_PATH=PREFIX.
find_package(weft REQUIRED)

add_executable(notes main.cpp)
target_link_libraries(notes PRIVATE weft::weft)
install(TARGETS notes)
