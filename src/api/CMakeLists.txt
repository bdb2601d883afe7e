weir_module(api weir_accounts weir_diagnosis weir_gateway weir_incidents weir_insight weir_reconcile
            weir_simulation)
target_compile_definitions(weir_api PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(weir_api PRIVATE PkgConfig::prometheus)

include(${PROJECT_SOURCE_DIR}/cmake/pages.cmake)
weir_page(weir_api usage Usage)
weir_page(weir_api console Console)

set(openapi ${CMAKE_CURRENT_BINARY_DIR}/openapi.json)
file(GLOB openapi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/openapi/*.ts)
weir_generate(${openapi} export_openapi.ts)
add_custom_command(OUTPUT ${openapi} APPEND DEPENDS ${openapi_sources})
weir_embed(weir_api openapi ${openapi})
