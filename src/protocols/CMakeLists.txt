weir_module(protocols weir_http weir_tokens simdjson::simdjson PkgConfig::xxhash)
