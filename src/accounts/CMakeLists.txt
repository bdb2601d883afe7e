weir_module(accounts weir_config weir_storage weir_ledger absl::flat_hash_map PkgConfig::xxhash)
