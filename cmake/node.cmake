# The build takes its data from the npm packages that package.json lists as dependencies.
find_program(NODE node REQUIRED)
set(WEIR_TSX ${PROJECT_SOURCE_DIR}/node_modules/tsx/dist/cli.mjs)

if(NOT EXISTS ${PROJECT_SOURCE_DIR}/node_modules/tiktoken OR NOT EXISTS ${WEIR_TSX})
  find_program(NPM npm REQUIRED)
  execute_process(COMMAND ${NPM} ci --omit=dev WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

# Makes `output` by running tools/<script> with its path, followed by the other arguments.
function(weir_generate output script)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${NODE} ${WEIR_TSX} ${PROJECT_SOURCE_DIR}/tools/${script} ${output} ${ARGN}
    DEPENDS ${PROJECT_SOURCE_DIR}/tools/${script} ${PROJECT_SOURCE_DIR}/package-lock.json
    VERBATIM)
endfunction()
