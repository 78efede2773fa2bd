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
install(TARGETS gpnpu_sim_python DESTINATION gpnpu_sim ${in_wheel})
install(FILES ${files} gpnpu_sim/py.typed ${PROJECT_BINARY_DIR}/copyright DESTINATION gpnpu_sim ${in_wheel})
foreach(part ${data_parts})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${part} DESTINATION gpnpu_sim/${data_folder} ${in_wheel})
endforeach()
