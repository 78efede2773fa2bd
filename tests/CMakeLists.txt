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
  SOURCES core/*.cpp io/*.cpp planning/*.cpp graph/*.cpp patterns/*.cpp formats/*.cpp config/*.cpp results/*.cpp
          technology/*.cpp machines/*/compiler/*.cpp
  LINKS npusim_gpnpu_compiler npusim_dataflow_compiler npusim_cube_compiler npusim_hls_compiler npusim_npu_compiler
        onnx_proto tflite_schema nlohmann_json::nlohmann_json)

if(NOT GPNPU_SANITIZE)
  add_tests(system_tests
    SOURCES fabric/*.cpp inference/*.cpp machines/*/*.cpp machines/*/hardware/*.cpp accuracy/*.cpp cli/*.cpp
             docs/*.cpp formats/tflite/*.cpp
    LINKS npusim_accuracy npusim_fabric npusim_gpnpu npusim_dataflow npusim_cube onnx_proto
          tflite_schema nlohmann_json::nlohmann_json)
  target_compile_definitions(system_tests PRIVATE PROGRAM="$<TARGET_FILE:gpnpu-sim>")
  add_dependencies(system_tests gpnpu-sim)

  # SystemC has a main of its own, so GoogleTest's must be linked first.
  add_executable(sdk_tests sdk/device_test.cpp sdk/registers_test.cpp sdk/simulator_test.cpp)
  target_include_directories(sdk_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(sdk_tests PRIVATE GTest::gtest_main npusim_sdk npusim_fabric)
  gtest_discover_tests(sdk_tests DISCOVERY_MODE PRE_TEST)

  set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
  add_test(NAME Docs.CommandsRun COMMAND ${scripts}/doc_commands.py $<TARGET_FILE:gpnpu-sim>)
  add_test(NAME Docs.ConvolutionAddsUp COMMAND ${scripts}/convolution_page.py $<TARGET_FILE:gpnpu-sim>)
  add_test(NAME Releases.PromisesHold
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compatibility/promises.py $<TARGET_FILE:gpnpu-sim>)
  add_test(NAME Pages.InChromium COMMAND ${scripts}/pages.py $<TARGET_FILE:gpnpu-sim>)
  add_test(NAME Installed.ProgramAndExample COMMAND ${scripts}/install ${PROJECT_BINARY_DIR})
  add_test(NAME Slurm.MockSbatch COMMAND ${scripts}/slurm_mock ${PROJECT_BINARY_DIR})
  add_test(NAME Slurm.JobArray COMMAND ${scripts}/slurm ${PROJECT_BINARY_DIR})
  set_tests_properties(Slurm.JobArray PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)

  add_executable(run_with_option sdk/run_with_option.cpp)
  target_link_libraries(run_with_option PRIVATE npusim_sdk)
  add_test(NAME Python.Api COMMAND ${Python3_EXECUTABLE} -B -m unittest discover ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set(python_environment PYTHONPATH=${PROJECT_BINARY_DIR}/python GPNPU_PROGRAM=$<TARGET_FILE:gpnpu-sim>
                         GPNPU_LIBRARY_PROGRAM=$<TARGET_FILE:run_with_option>)
  set_tests_properties(Python.Api PROPERTIES TIMEOUT 600 ENVIRONMENT "${python_environment}")
  add_test(NAME Python.InstallsOffline
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/install ${Python3_EXECUTABLE} ${PROJECT_BINARY_DIR})
  # pip configures the build folder again.
  set_tests_properties(Python.InstallsOffline PROPERTIES RUN_SERIAL ON)

  # Compiled here too, so that the linters see it.
  add_library(example_platform OBJECT ../examples/platform/platform.cpp)
  target_link_libraries(example_platform PRIVATE npusim_sdk)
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
target_link_libraries(fuzz_hls4ml PRIVATE npusim_hls_compiler)
target_link_libraries(fuzz_switches PRIVATE npusim_cube_compiler)
if(GPNPU_FUZZ)
  # The reader alone, since its library brings in SystemC.
  target_sources(fuzz_sweep PRIVATE ../model/explore/sweep/request.cpp ../model/explore/sweep/axis.cpp)
endif()
