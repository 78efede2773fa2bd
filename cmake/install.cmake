include(CMakePackageConfigHelpers)

install(TARGETS gpnpu-sim)
install(PROGRAMS tools/gpnpu-sim-slurm TYPE BIN)
install(DIRECTORY ${data_parts} DESTINATION ${data_folder})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

# Chart.js is compiled into the program and the library, so its licence goes with them. Its banners
# name a bundled library that Debian's copyright file leaves out.
find_file(CHART_COPYRIGHT copyright PATHS /usr/share/doc/libjs-chart.js NO_DEFAULT_PATH REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE ${CHART_COPYRIGHT})
file(READ LICENSE own_licence)
file(READ ${CHART_COPYRIGHT} chart_copyright)
file(READ ${CHART_LIBRARY} chart_library)
string(REGEX MATCHALL "/\\*!\n( \\* [^\n]*\n)+ \\*/" chart_banners "${chart_library}")
list(JOIN chart_banners "\n" chart_banners)
# So do the licences of the other libraries that are built into them.
foreach(package libprotobuf-dev libyaml-cpp-dev libflatbuffers-dev libonnx-dev libspdlog-dev
                libeigen3-dev libxxhash-dev libcli11-dev nlohmann-json3-dev)
  find_file(${package}_COPYRIGHT copyright PATHS /usr/share/doc/${package} NO_DEFAULT_PATH REQUIRED)
  file(READ ${${package}_COPYRIGHT} text)
  string(APPEND linked_copyrights "\n== ${package} ==\n\n${text}")
endforeach()
configure_file(cmake/copyright.in copyright @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)

# The library is shared, so that its users need SystemC and none of our other dependencies.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpnpu-sim)
install(TARGETS npusim_sdk EXPORT gpnpu-sim-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT gpnpu-sim-targets NAMESPACE gpnpu-sim:: DESTINATION ${package_folder})
write_basic_package_version_file(gpnpu-sim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gpnpu-sim-config.cmake ${PROJECT_BINARY_DIR}/gpnpu-sim-config-version.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gpnpu-sim project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Cycle-approximate simulator of neural networks on NPUs")
set(CPACK_PACKAGE_DESCRIPTION "Tells the latency, the FPS and where every cycle went, for a chip in YAML.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libsystemc-dev, pkg-config, cmake, slurm-client")
include(CPack)
