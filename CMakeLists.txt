cmake_minimum_required(VERSION 3.25)
project(ttcpu LANGUAGES CXX)

option(TTCPU_TESTS "Build the unit tests and the kernel benchmarks" OFF)
set(TTCPU_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_package(Threads REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format.h PATH_SUFFIXES cmeel.prefix/include REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include REQUIRED)

add_library(ttcpu_options INTERFACE)
target_include_directories(ttcpu_options INTERFACE src)
target_include_directories(ttcpu_options SYSTEM INTERFACE ${FMT_INCLUDE_DIR} ${JSON_INCLUDE_DIR})
# The card's arithmetic is exact only if the compiler fuses no multiply with an add.
target_compile_options(ttcpu_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -ffp-contract=off -fno-trapping-math -fno-math-errno)
target_link_libraries(ttcpu_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(TTCPU_SANITIZE)
  target_compile_options(ttcpu_options INTERFACE -fsanitize=${TTCPU_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  target_link_options(ttcpu_options INTERFACE -fsanitize=${TTCPU_SANITIZE})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(host/exports.cpp|(host/driver|numerics/simd)/[^/]*)$")
add_library(ttcpu_core OBJECT ${core_sources})
target_link_libraries(ttcpu_core PUBLIC ttcpu_options)

include(cmake/kernel_builds.cmake)

# Each folder is one unit. Parsing headers is most of the cost of compiling and linting, and a folder's files call each
# other for every instruction.
foreach(source ${core_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_target_properties(ttcpu_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_target_properties(${kernel_targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Optimising instrumented code takes minutes, and pays only in the folders where the tests spend their time.
if(TTCPU_SANITIZE)
  set(plain_groups base builds check chips compiler findings gdb hang host l2cpu machine metal shuffle tiles timing x280)
  if(TTCPU_SANITIZE STREQUAL "thread")  # the scheduler's tests compute little
    list(APPEND plain_groups jit noc numerics riscv tensix)
  endif()
  foreach(group ${plain_groups})
    set_source_files_properties(${PROJECT_BINARY_DIR}/CMakeFiles/ttcpu_core.dir/Unity/unity_${group}_cxx.cxx
      PROPERTIES COMPILE_OPTIONS -O0)
  endforeach()
endif()

# The plain objects come first, so that the linker keeps their copy of any inline function that the builds share.
add_library(ttcpu_objects INTERFACE)
target_link_libraries(ttcpu_objects INTERFACE ttcpu_options $<TARGET_OBJECTS:ttcpu_core> ${kernel_objects})
add_dependencies(ttcpu_objects ttcpu_core ${kernel_targets})

add_library(ttcpu SHARED src/host/exports.cpp)
target_link_libraries(ttcpu PRIVATE ttcpu_objects)
target_link_options(ttcpu PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/host/exports.map -Wl,-z,defs)
# UMD unloads the library and loads it again, but TT-Metal goes on calling the hooks in it.
target_link_options(ttcpu PRIVATE -Wl,-z,nodelete)
install(TARGETS ttcpu LIBRARY DESTINATION ttcpu/lib)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  include(cmake/driver.cmake)
endif()

if(TTCPU_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

if(TTCPU_TESTS AND NOT TTCPU_SANITIZE)
  add_executable(ttcpu_coverage tools/coverage.cpp)
  target_link_libraries(ttcpu_coverage PRIVATE ttcpu_objects)
  add_test(NAME CoveragePageIsCurrent WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND sh -c "\"$0\" docs/coverage.md | diff docs/coverage.md -" $<TARGET_FILE:ttcpu_coverage>)
endif()
