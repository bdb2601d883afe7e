include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/node.cmake)

# Bundles web/<name>/main.tsx, and embeds it as <name>_html, <name>_gzip and <name>_policy.
function(weir_page target name title)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(script ${PROJECT_SOURCE_DIR}/tools/build_page.ts)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/*)
  add_custom_command(
    OUTPUT ${stem}.html ${stem}.gzip ${stem}.policy
    COMMAND ${NODE} ${WEIR_TSX} ${script} ${stem} ${web}/${name}/main.tsx ${title}
    DEPENDS ${script} ${sources} ${PROJECT_SOURCE_DIR}/package-lock.json
    VERBATIM)
  foreach(part html gzip policy)
    weir_embed(${target} ${name}_${part} ${stem}.${part})
  endforeach()
endfunction()
