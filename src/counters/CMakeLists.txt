include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

weir_module(counters weir_limits weir_redis absl::flat_hash_map)
weir_embed(weir_counters cells_script ${CMAKE_CURRENT_SOURCE_DIR}/cells.lua)
