weir_module(diagnosis weir_insight weir_protocols PkgConfig::xxhash)
