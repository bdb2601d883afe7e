weir_module(overload weir_config)
