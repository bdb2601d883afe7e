include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/node.cmake)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

weir_module(tokens weir_core PkgConfig::pcre2)

set(data ${CMAKE_CURRENT_BINARY_DIR})
weir_generate(${data}/prices.txt export_prices.ts)
weir_embed(weir_tokens prices ${data}/prices.txt)

weir_generate(${data}/char_classes.bin export_char_classes.ts)
weir_embed(weir_tokens char_classes ${data}/char_classes.bin)

add_executable(build_vocabulary ${PROJECT_SOURCE_DIR}/tools/build_vocabulary.cpp)
target_include_directories(build_vocabulary PRIVATE ${PROJECT_SOURCE_DIR}/src)
foreach(name o200k cl100k)
  weir_generate(${data}/${name}.tokens export_vocabulary.ts ${name})
  add_custom_command(
    OUTPUT ${data}/${name}.bin
    COMMAND build_vocabulary ${data}/${name}.tokens ${data}/${name}.bin
    DEPENDS build_vocabulary ${data}/${name}.tokens
    VERBATIM)
  weir_embed(weir_tokens ${name} ${data}/${name}.bin)
endforeach()

if(WEIR_TESTS)
  add_executable(tokens_probe ${PROJECT_SOURCE_DIR}/tests/unit/tokens/probe/main.cpp)
  target_link_libraries(tokens_probe PRIVATE weir_tokens)
endif()
