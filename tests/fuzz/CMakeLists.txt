file(GLOB targets CONFIGURE_DEPENDS *.cpp)
# Without WEIR_FUZZ it is never built, and only tells clang-tidy how its files are compiled.
add_executable(weir_fuzz EXCLUDE_FROM_ALL ${targets})
target_link_libraries(weir_fuzz PRIVATE weir_config weir_tables PkgConfig::xxhash
                      absl::flat_hash_map)
if(NOT WEIR_FUZZ)
  weir_compile_in_batches(weir_fuzz)
  return()
endif()

# Compiles the files of src/<folder> that match the patterns, as one batch. The whole modules would
# bring sockets and storage with them, which take several times as long to build.
function(weir_fuzz_sources folder)
  list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/${folder}/\\0.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(weir_fuzz PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endfunction()

weir_fuzz_sources(http message parser sse url)
weir_fuzz_sources(protocols *)
weir_fuzz_sources(ledger entry)
weir_fuzz_sources(accounts caller catalog field_rules fields presets record subscription)
weir_fuzz_sources(reconcile prices request_log upload usage_export)
weir_fuzz_sources(simulation proposal trace_workload workload)
set_source_files_properties(${targets} PROPERTIES UNITY_GROUP targets)
set_target_properties(weir_fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# Drops the functions that no target reaches, and with them their calls into the other modules. mold
# would miss those calls' targets before dropping them.
target_link_options(weir_fuzz PRIVATE -fsanitize=fuzzer -fuse-ld=bfd
                    LINKER:--gc-sections,-z,start-stop-gc)

target_compile_options(build_vocabulary PRIVATE -O2 -fno-sanitize=all)
