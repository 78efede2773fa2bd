# The commands, for the program and for Python.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|allocator).cpp$")
add_library(npusim_commands STATIC ${sources})
target_include_directories(npusim_commands PUBLIC cli)
target_link_libraries(npusim_commands PUBLIC npusim_accuracy PRIVATE CLI11::CLI11)
# The parser of arguments is slow to optimize, and quick to run.
target_compile_options(npusim_commands PRIVATE $<$<CONFIG:Release>:-Og>)

add_executable(gpnpu-sim cli/main.cpp)
target_link_libraries(gpnpu-sim PRIVATE npusim_commands)
set_target_properties(gpnpu-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT GPNPU_SANITIZE)
  target_sources(gpnpu-sim PRIVATE cli/allocator.cpp)
  target_link_libraries(gpnpu-sim PRIVATE ${MIMALLOC_LIBRARY})
  add_subdirectory(python)
endif()
