weir_module(config weir_limits weir_tokens Boost::url yaml-cpp)
