weir_module(gateway weir_quota weir_routing weir_overload weir_protocols PkgConfig::xxhash)
