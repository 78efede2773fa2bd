include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC npusim_formats GTest::gmock)
target_compile_definitions(test_support PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
target_precompile_headers(test_support PUBLIC <gmock/gmock.h>)

function(add_tests name)
  cmake_parse_arguments(TESTS "" "" "SOURCES;LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${TESTS_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock_main ${TESTS_LINKS})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 600)
endfunction()

# These need no SystemC, whose coroutines the sanitizers cannot follow.
add_tests(plain_tests
  SOURCES base/*.cpp graph/*.cpp passes/*.cpp formats/*.cpp config/*.cpp results/*.cpp
          machines/*/compiler/*.cpp
  LINKS npusim_gpnpu_compiler npusim_dataflow_compiler npusim_cube_compiler npusim_hls_compiler
        onnx_proto nlohmann_json::nlohmann_json)

if(NOT GPNPU_SANITIZE)
  add_tests(system_tests
    SOURCES fabric/*.cpp machines/*/*.cpp machines/*/hardware/*.cpp studies/*.cpp cli/*.cpp
    LINKS npusim_studies npusim_fabric npusim_gpnpu npusim_dataflow npusim_cube nlohmann_json::nlohmann_json)
  target_compile_definitions(system_tests PRIVATE PROGRAM="$<TARGET_FILE:gpnpu-sim>")
  add_dependencies(system_tests gpnpu-sim)
endif()

# Without libFuzzer the targets are only compiled, so that they keep up with the code.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  if(GPNPU_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE npusim_formats npusim_gpnpu_compiler)
endforeach()
