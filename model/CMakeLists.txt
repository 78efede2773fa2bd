# Each folder is one library of all the sources below it. Links point one way, down this file.
# A run spends next to no time in the RARELY_RUN ones, which compile much sooner with less optimization.
function(add_model_library name folder)
  cmake_parse_arguments(ITS RARELY_RUN "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(npusim_${name} STATIC ${sources})
  target_include_directories(npusim_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(npusim_${name} PUBLIC ${ITS_PUBLIC} PRIVATE ${ITS_PRIVATE})
  if(ITS_RARELY_RUN)
    target_compile_options(npusim_${name} PRIVATE ${less_optimization})
    target_precompile_headers(npusim_${name} REUSE_FROM npusim_rarely_run_headers)
  elseif(NOT name STREQUAL core)
    target_precompile_headers(npusim_${name} REUSE_FROM npusim_common_headers)
  endif()
endfunction()
set(less_optimization $<$<CONFIG:Release>:-Og>)

# Every library includes these, so they are parsed once for each level of optimization.
file(GENERATE OUTPUT common_headers.cpp CONTENT "")
foreach(target npusim_common_headers npusim_rarely_run_headers)
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/common_headers.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} PRIVATE <algorithm> <filesystem> <functional> <map> <memory>
                            <numeric> <optional> <set> <variant> <vector> <fmt/format.h>)
endforeach()
target_compile_options(npusim_rarely_run_headers PRIVATE ${less_optimization})

# Loading these as shared libraries takes a fifth of a usual run, so programs take their archives.
# Debian's archives cannot go into a shared library.
foreach(name protobuf yaml-cpp flatbuffers)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  find_library(${name}_SHARED ${name} REQUIRED)
  add_library(quick_${name} INTERFACE)
  target_link_libraries(quick_${name} INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${${name}_ARCHIVE},${${name}_SHARED}>)
endforeach()

add_model_library(core core PUBLIC fmt::fmt PRIVATE spdlog::spdlog_header_only ICU::uc)
target_include_directories(npusim_core SYSTEM PRIVATE ${XXHASH_HEADERS})
add_model_library(io io PUBLIC npusim_core PRIVATE ICU::uc)
target_compile_definitions(npusim_io PRIVATE GPNPU_DATA_FOLDER="${data_folder}"
                                             GPNPU_INSTALL_PREFIX="${CMAKE_INSTALL_PREFIX}")
add_model_library(graph graph PUBLIC npusim_io)
add_model_library(workloads workloads PUBLIC npusim_graph)
add_model_library(patterns patterns PUBLIC npusim_graph)
add_model_library(config config PUBLIC npusim_io PRIVATE quick_yaml-cpp)

# Debian's ONNX library is slow to load too, so the classes are generated from ONNX's own schema. The
# reader needs their reflection, and under names of their own they can share a process with ONNX's.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx)
file(READ ${ONNX_SCHEMA} schema)
string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
string(REPLACE "package onnx;" "package npusim.onnx;" schema "${schema}")
file(WRITE ${generated}/new/npusim_onnx.proto "${schema}")
execute_process(COMMAND ${PROTOC} --cpp_out=. npusim_onnx.proto WORKING_DIRECTORY ${generated}/new
                COMMAND_ERROR_IS_FATAL ANY)
foreach(file npusim_onnx.pb.h npusim_onnx.pb.cc)
  file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
endforeach()
add_library(onnx_proto STATIC ${generated}/npusim_onnx.pb.cc)
set_target_properties(onnx_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(onnx_proto PRIVATE -w $<$<CONFIG:Release>:-O1>)
target_include_directories(onnx_proto SYSTEM PUBLIC ${generated} ${Protobuf_INCLUDE_DIRS})
target_link_libraries(onnx_proto INTERFACE quick_protobuf)

# Generated while configuring, so that the linters find the header in a folder that was never built.
set(tflite_schema ${CMAKE_CURRENT_SOURCE_DIR}/formats/tflite/schema.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/tflite)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tflite_schema})
execute_process(COMMAND ${FLATC} --cpp --scoped-enums -o ${generated}/new ${tflite_schema}
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${generated}/new/schema_generated.h ${generated}/schema_generated.h ONLY_IF_DIFFERENT)
add_library(tflite_schema INTERFACE)
target_include_directories(tflite_schema SYSTEM INTERFACE ${generated} ${FLATBUFFERS_HEADERS})
target_link_libraries(tflite_schema INTERFACE quick_flatbuffers)

add_model_library(formats formats PUBLIC npusim_workloads npusim_patterns
                  PRIVATE npusim_config onnx_proto tflite_schema nlohmann_json::nlohmann_json)

add_model_library(results results PUBLIC npusim_io PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(npusim_results PRIVATE GPNPU_VERSION="${PROJECT_VERSION}")
find_file(CHART_LIBRARY chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
set(page_assets ${CHART_LIBRARY} results/html/page.js results/html/page.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_assets})
file(READ ${CHART_LIBRARY} chart_library)
file(READ results/html/page.js page_script)
file(READ results/html/page.css page_style)
configure_file(results/html/assets.cpp.in page_assets.cpp @ONLY)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
target_sources(npusim_results PRIVATE ${embedded})
set_source_files_properties(${embedded} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

add_model_library(planning planning PUBLIC npusim_core)
add_model_library(fabric fabric PUBLIC npusim_planning npusim_results PkgConfig::SystemC)

add_model_library(technology technology PUBLIC npusim_config npusim_results)

file(GLOB shared_by_machines CONFIGURE_DEPENDS machines/*.cpp)
add_library(npusim_machines STATIC ${shared_by_machines})
target_link_libraries(npusim_machines
                      PUBLIC npusim_patterns npusim_planning npusim_technology npusim_workloads)
add_model_library(scheduling scheduling PUBLIC npusim_machines PRIVATE npusim_fabric)
# A machine's compiler is plain C++, and apart from its hardware so that it builds without SystemC.
function(add_machine name)
  set(folder machines/${name})
  add_model_library(${name}_compiler ${folder}/compiler PUBLIC npusim_machines)
  file(GLOB_RECURSE program CONFIGURE_DEPENDS ${folder}/program/*.cpp ${folder}/silicon/*.cpp)
  target_sources(npusim_${name}_compiler PRIVATE ${folder}/parameters.cpp ${program})
  add_model_library(${name} ${folder}/hardware PUBLIC npusim_${name}_compiler
                    PRIVATE npusim_fabric npusim_scheduling)
  file(GLOB front CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/report/*.cpp)
  list(FILTER front EXCLUDE REGEX "parameters.cpp$")
  target_sources(npusim_${name} PRIVATE ${front})
endfunction()

add_machine(gpnpu)
add_machine(dataflow)
add_machine(cube)
add_machine(hls)
add_machine(npu)
target_link_libraries(npusim_gpnpu_compiler PUBLIC nlohmann_json::nlohmann_json)
target_link_libraries(npusim_cube_compiler PRIVATE nlohmann_json::nlohmann_json)

add_model_library(driver driver RARELY_RUN PUBLIC npusim_formats npusim_machines PRIVATE npusim_gpnpu npusim_npu npusim_dataflow npusim_cube npusim_hls)
add_model_library(inference inference PUBLIC npusim_core PRIVATE Eigen3::Eigen)
add_model_library(explore explore RARELY_RUN PUBLIC npusim_driver npusim_inference PRIVATE npusim_fabric nlohmann_json::nlohmann_json)
add_model_library(accuracy accuracy RARELY_RUN PUBLIC npusim_explore)

add_library(npusim_sdk SHARED sdk/simulator.cpp sdk/device.cpp)
target_include_directories(npusim_sdk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(npusim_sdk PUBLIC PkgConfig::SystemC PRIVATE npusim_driver npusim_gpnpu npusim_fabric)
target_compile_features(npusim_sdk PUBLIC cxx_std_17)
set_target_properties(npusim_sdk PROPERTIES OUTPUT_NAME gpnpu-sim EXPORT_NAME gpnpu-sim SOVERSION 1)
