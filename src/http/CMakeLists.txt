weir_module(http weir_core Boost::url OpenSSL::SSL)

# Beast 1.81 wrongly asserts when an empty chunked body arrives a byte at a time, which would let a
# caller abort a debug build.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_DISABLE_ASSERTS)

# Core only declares the loop, and its tests need a real one.
if(TARGET core_test)
  target_link_libraries(core_test PRIVATE weir_http)
endif()
