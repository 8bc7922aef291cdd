cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES CXX)

find_package(lanewise 0.1 REQUIRED)
add_executable(client client.cc)
target_link_libraries(client PRIVATE lanewise::lanewise lanewise::numerics)
