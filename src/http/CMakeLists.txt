weir_module(http weir_core Boost::url OpenSSL::SSL)
