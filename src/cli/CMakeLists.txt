file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE weir_api weir_gateway weir_insight weir_transfer CLI11::CLI11)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
weir_compile_in_batches(weir)
# The option parser runs once, and takes longer to optimise than the rest of this folder.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
