# A project of its own. Build it with `cmake -S . -B build -DCMAKE_PREFIX_PATH=CUVET_PREFIX`.

cmake_minimum_required(VERSION 3.16)
project(will_it_run LANGUAGES CXX)

find_package(cuvet 0.1 REQUIRED)

add_executable(will_it_run will_it_run.cpp)
target_link_libraries(will_it_run PRIVATE cuvet::cuvet)
