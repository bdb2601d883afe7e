include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/node.cmake)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

weir_module(tokens weir_core PkgConfig::pcre2)

set(data ${CMAKE_CURRENT_BINARY_DIR})
weir_generate(${data}/prices.txt export_prices.ts)
weir_embed(weir_tokens prices ${data}/prices.txt)
