weir_module(transfer weir_quota weir_http)
