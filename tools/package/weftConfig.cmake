# Defines weft::weft from the weft.pc that was installed with this file, so the two cannot differ.
if(TARGET weft::weft)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

get_filename_component(_weft_pc "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/weft.pc" ABSOLUTE)
pkg_check_modules(_weft REQUIRED IMPORTED_TARGET "${_weft_pc}")

# As a feature, C++20 is a minimum. As a flag, it would override a project's later standard.
list(FILTER _weft_CFLAGS_OTHER EXCLUDE REGEX "^-std=")
set_property(TARGET PkgConfig::_weft PROPERTY INTERFACE_COMPILE_OPTIONS ${_weft_CFLAGS_OTHER})

add_library(weft::weft INTERFACE IMPORTED)
target_link_libraries(weft::weft INTERFACE PkgConfig::_weft)
target_compile_features(weft::weft INTERFACE cxx_std_20)
