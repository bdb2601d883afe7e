add_executable(tokenizer_bench tokenizer.cpp)
target_link_libraries(tokenizer_bench PRIVATE weir_tokens)

add_executable(trace_bench trace.cpp)
target_link_libraries(trace_bench PRIVATE weir_quota)
