# Links a file into a target's read-only data, so that only the pages in use are ever resident.
# Declare it as `namespace weir::embedded { std::string_view <name>(); }`. It is 64-byte aligned.
function(weir_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>

asm(R"(
  .pushsection .rodata
  .balign 64
weir_@name@_begin:
  .incbin "@file@"
weir_@name@_end:
  .popsection
)");
extern "C" __attribute__((visibility("hidden"))) const char weir_@name@_begin[], weir_@name@_end[];

namespace weir::embedded {
std::string_view @name@() { return {weir_@name@_begin, weir_@name@_end}; }
}
]])
  # In a batch it would lose its dependency, and so keep an old copy of the file.
  set_source_files_properties(${source}
    PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
