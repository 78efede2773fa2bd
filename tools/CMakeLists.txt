file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(gpnpu-sim ${sources})
target_link_libraries(gpnpu-sim PRIVATE npusim_accuracy CLI11::CLI11)
set_target_properties(gpnpu-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The parser of arguments is slow to optimize, and quick to run.
target_compile_options(gpnpu-sim PRIVATE $<$<CONFIG:Release>:-Og>)
