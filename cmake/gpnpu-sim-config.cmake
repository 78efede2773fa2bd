include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
include(${CMAKE_CURRENT_LIST_DIR}/gpnpu-sim-targets.cmake)
