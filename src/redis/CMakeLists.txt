pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
weir_module(redis weir_http PkgConfig::hiredis)
