pkg_check_modules(libpq REQUIRED IMPORTED_TARGET GLOBAL libpq)
weir_module(storage weir_core SQLite::SQLite3 PkgConfig::libpq absl::flat_hash_map absl::strings)
weir_test_on_postgres(storage)

# Makes `output` a string literal of the files that follow.
function(weir_sql_literal output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(sql_file ${ARGN})
    file(READ ${sql_file} text)
    string(APPEND sql "${text}")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"sql(@sql@)sql\"" @ONLY)
endfunction()

file(GLOB schema_files CONFIGURE_DEPENDS schema/*.sql)
weir_sql_literal(schema.inc ${schema_files})
weir_sql_literal(cluster.inc cluster.sql)
target_include_directories(weir_storage PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
