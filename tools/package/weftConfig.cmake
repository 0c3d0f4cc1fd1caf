# Defines weft::weft from the weft.pc that was installed with this file, so the two cannot differ.
if(TARGET weft::weft)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

get_filename_component(_weft_pc "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/weft.pc" ABSOLUTE)
pkg_check_modules(_weft REQUIRED "${_weft_pc}")

add_library(weft::weft INTERFACE IMPORTED)
target_include_directories(weft::weft INTERFACE ${_weft_INCLUDE_DIRS})

# As a feature, C++20 is a minimum. As a flag, it would override a project's later standard.
list(FILTER _weft_CFLAGS_OTHER EXCLUDE REGEX "^-std=")
target_compile_features(weft::weft INTERFACE cxx_std_20)
target_compile_options(weft::weft INTERFACE ${_weft_CFLAGS_OTHER})

# weft is named by its path, so that CMake finds a shared one at run time too. The others are left to
# the linker, which picks their static versions for -static.
list(GET _weft_LINK_LIBRARIES 0 _weft_itself)
list(REMOVE_ITEM _weft_LDFLAGS -lweft)
target_link_libraries(weft::weft INTERFACE ${_weft_itself} ${_weft_LDFLAGS})
