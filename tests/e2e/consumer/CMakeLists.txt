# A user's own project, which test_install.py builds against an installed Ladle.
cmake_minimum_required(VERSION 3.16)
project(consumer CXX)
find_package(ladle 1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ladle::ladle)
