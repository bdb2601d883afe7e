weir_module(protocols weir_http weir_tokens simdjson::simdjson PkgConfig::xxhash)

if(WEIR_TESTS)
  add_executable(requests_bench ${PROJECT_SOURCE_DIR}/bench/requests.cpp)
  target_link_libraries(requests_bench PRIVATE weir_protocols)
endif()
