weir_module(limits weir_core)
