weir_module(config weir_limits Boost::url yaml-cpp)
