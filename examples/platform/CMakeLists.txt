cmake_minimum_required(VERSION 3.22)
project(platform LANGUAGES CXX)

find_package(gpnpu-sim REQUIRED)

add_executable(platform platform.cpp)
target_link_libraries(platform PRIVATE gpnpu-sim::gpnpu-sim)
