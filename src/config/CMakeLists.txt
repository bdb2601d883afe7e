weir_module(config weir_limits weir_tokens Boost::url yaml-cpp)

# These files share their heavy headers, so they compile much sooner as one.
set_target_properties(weir_config PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
