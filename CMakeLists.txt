cmake_minimum_required(VERSION 3.22)
project(gpnpu-sim VERSION 0.2.0 LANGUAGES CXX)

# Debian's SystemC does not link with C++20 objects.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(GNUInstallDirs)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Headers are most of a source's compile time, so sources are compiled several to a unit. Names in
# anonymous namespaces must therefore differ within a library.
option(CMAKE_UNITY_BUILD "Compile several sources as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24 CACHE STRING "Sources in one unit")

option(GPNPU_TESTS "Build the tests, where GoogleTest is installed" ON)
option(GPNPU_WERROR "Treat warnings as errors" OFF)
option(GPNPU_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPNPU_FUZZ "Build the libFuzzer targets; needs Clang and GPNPU_SANITIZE" OFF)

add_compile_options(-Wall -Wextra -Wpedantic -Wfloat-conversion -ffp-contract=off
                    -fno-semantic-interposition)
if(GPNPU_WERROR)
  add_compile_options(-Werror)
endif()
if(GPNPU_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(GPNPU_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(NLopt REQUIRED IMPORTED_TARGET nlopt)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)

# The program finds its data beside itself, in the build folder as in an installation.
set(data_folder share/gpnpu-sim)
set(data_parts configs workloads reports)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data_folder})
foreach(part ${data_parts})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${part} ${PROJECT_BINARY_DIR}/${data_folder}/${part} SYMBOLIC)
endforeach()

add_subdirectory(model)
add_subdirectory(tools)
include(cmake/install.cmake)

find_package(GTest QUIET)
if(GPNPU_TESTS AND GTest_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
