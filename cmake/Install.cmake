# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.

# Libraries from modules or conda are then found without their environment.
set_target_properties(ladle_program ladle_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ladle_program)
if(SKBUILD)  # a wheel has the program, its modules and the package
  return()
endif()
install(TARGETS ladle_shared EXPORT ladle-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ladle/configs USE_SOURCE_PERMISSIONS
        PATTERN results EXCLUDE PATTERN data EXCLUDE)
install(FILES README.md LICENSE TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ladle)
write_basic_package_version_file(ladle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT ladle-targets NAMESPACE ladle:: DESTINATION ${package_folder})
configure_file(cmake/ladle-config.cmake.in ladle-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ladle-config.cmake ${PROJECT_BINARY_DIR}/ladle-config-version.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)  # Arrow is large, and gzip slow
set(CPACK_PACKAGE_CONTACT "The Ladle project")
set(CPACK_PACKAGE_DESCRIPTION
    "Ladle runs sorts and dense linear solves from a job file, on GPUs or CPUs and under MPI.
It works out each job's memory beforehand, and spills to host memory and disk as it must.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(MPI_CXX_LIB_NAMES MATCHES mpich)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "mpich, libopenblas0-openmp")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmpich-dev, python3-h5py")
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenblas0-openmp")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, python3-h5py")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial, libzip4 | libzip4t64, libmatio11")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
