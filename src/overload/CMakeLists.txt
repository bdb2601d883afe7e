weir_module(overload weir_config weir_http absl::flat_hash_map)
