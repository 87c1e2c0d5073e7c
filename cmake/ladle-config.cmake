# find_package(ladle) gives the target ladle::ladle.
include(CMakeFindDependencyMacro)
find_dependency(MPI COMPONENTS CXX)
include(${CMAKE_CURRENT_LIST_DIR}/ladle-targets.cmake)
