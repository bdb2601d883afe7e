weir_module(insight weir_quota weir_http)
