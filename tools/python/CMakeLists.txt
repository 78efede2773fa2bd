# The system's Python comes first, since the tests use its pandas, SciPy and ONNX. pip names its own.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin)
find_package(Python3 3.9 COMPONENTS Interpreter Development.Module QUIET)
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 CONFIG QUIET)
if(NOT Python3_FOUND OR NOT pybind11_FOUND)
  if(GPNPU_PYTHON_REQUIRED)
    message(FATAL_ERROR "The Python module needs Python's headers and pybind11: run tools/packages build")
  endif()
  return()
endif()

# The package is importable from python/ in the build folder.
set(package ${PROJECT_BINARY_DIR}/python/gpnpu_sim)
Python3_add_library(gpnpu_sim_python MODULE WITH_SOABI engine.cpp)
target_link_libraries(gpnpu_sim_python PRIVATE npusim_commands pybind11::pybind11_headers)
target_compile_options(gpnpu_sim_python PRIVATE $<$<CONFIG:Release>:-Og>)
set_target_properties(gpnpu_sim_python PROPERTIES OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${package}
                                                  CXX_VISIBILITY_PRESET hidden)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS gpnpu_sim/*.py*)
foreach(file ${files} ${CMAKE_CURRENT_SOURCE_DIR}/gpnpu_sim/py.typed)
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

# What a wheel holds. No other installation includes it.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(outside_the_package gpnpu_sim-${PROJECT_VERSION}.data)
install(TARGETS gpnpu_sim_python DESTINATION gpnpu_sim ${in_wheel})
install(TARGETS gpnpu-sim DESTINATION ${outside_the_package}/scripts ${in_wheel})
install(FILES ${files} gpnpu_sim/py.typed ${PROJECT_BINARY_DIR}/copyright DESTINATION gpnpu_sim ${in_wheel})
# The module and the program each have the data beside them, as installers may put them far apart.
foreach(part ${data_parts})
  foreach(prefix gpnpu_sim ${outside_the_package}/data)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${part} DESTINATION ${prefix}/${data_folder} ${in_wheel})
  endforeach()
endforeach()
# pip uninstalls a folder only if a file of the wheel lies directly in it.
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${outside_the_package}/data/${data_folder} ${in_wheel})
set(licences gpnpu_sim-${PROJECT_VERSION}.dist-info/licenses)
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${licences} ${in_wheel})
install(FILES /usr/share/doc/pybind11-dev/copyright DESTINATION ${licences} RENAME copyright.pybind11
        OPTIONAL ${in_wheel})
