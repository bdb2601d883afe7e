find_library(CSV_LIBRARY csv REQUIRED)
weir_module(tables weir_core ${CSV_LIBRARY})
