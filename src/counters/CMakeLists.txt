weir_module(counters weir_limits absl::flat_hash_map)
