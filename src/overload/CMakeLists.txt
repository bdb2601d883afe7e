weir_module(overload weir_config weir_http)
