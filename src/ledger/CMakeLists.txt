weir_module(ledger weir_storage weir_limits absl::btree)
weir_test_on_postgres(ledger)
