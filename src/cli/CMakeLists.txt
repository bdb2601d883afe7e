file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE weir_api weir_gateway weir_insight weir_transfer CLI11::CLI11)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
weir_compile_in_batches(weir)

# It stands in for malloc by being linked. Sanitizers bring their own.
if(NOT WEIR_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(weir PRIVATE -Wl,--no-as-needed mimalloc -Wl,--as-needed)
endif()
