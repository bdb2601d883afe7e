weir_module(ledger weir_storage weir_limits absl::btree)
