weir_module(http weir_core Boost::url OpenSSL::SSL)

# Core only declares the loop, and its tests need a real one.
if(TARGET core_test)
  target_link_libraries(core_test PRIVATE weir_http)
endif()
