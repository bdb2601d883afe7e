cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES CXX)

option(WEIR_TESTS "Build the tests and benchmarks" OFF)
option(WEIR_FUZZ "Build for fuzzing, with Clang and its sanitizers" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(WEIR_BATCH 10 CACHE STRING "How many files share a compiler run; 0 for a whole folder")

include(cmake/toolchain.cmake)
include(cmake/libraries.cmake)
include(cmake/modules.cmake)

if(WEIR_TESTS)
  enable_testing()
endif()

# A module links only those named before it.
foreach(module core tables tokens limits http redis protocols storage ledger counters config accounts quota
               overload routing simulation transfer insight incidents diagnosis reconcile gateway
               api cli)
  add_subdirectory(src/${module})
endforeach()
include(cmake/install.cmake)

if(WEIR_TESTS)
  add_subdirectory(bench)
endif()
if(WEIR_TESTS OR WEIR_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
