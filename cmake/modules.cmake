# Most of a file's compile time goes to the libraries' headers, so files share a compiler run.
# Names in anonymous namespaces must therefore differ within a folder.
function(weir_compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${WEIR_BATCH})
endfunction()

# Makes the library weir_<name> from the sources of the current folder, and the test program
# <name>_test from tests/unit/<name>/. The other arguments are what the library links.
function(weir_module name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(weir_${name} STATIC ${sources})
  target_include_directories(weir_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weir_${name} PUBLIC ${ARGN})
  weir_compile_in_batches(weir_${name})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${name}/*.cpp)
  if(WEIR_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
    # Test bodies take longer to optimise than to run.
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE weir_${name} GTest::gmock GTest::gtest_main)
    weir_compile_in_batches(${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()

# Runs a module's tests a second time, on a PostgreSQL server of their own.
function(weir_test_on_postgres name)
  if(TARGET ${name}_test)
    add_test(NAME ${name}_on_postgres
             COMMAND node --import tsx tests/e2e/support/with-postgres.ts $<TARGET_FILE:${name}_test>
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()
