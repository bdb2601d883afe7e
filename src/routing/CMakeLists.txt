weir_module(routing weir_accounts weir_config weir_ledger weir_overload weir_protocols PkgConfig::xxhash)
