find_library(CSV_LIBRARY csv REQUIRED)
weir_module(tables weir_core ${CSV_LIBRARY})
add_subdirectory(../reconcile reconcile)
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL target_link_libraries weir_api PUBLIC weir_reconcile)
