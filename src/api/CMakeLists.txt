weir_module(api weir_accounts weir_gateway weir_insight)
