add_executable(tokenizer_bench tokenizer.cpp)
target_link_libraries(tokenizer_bench PRIVATE weir_tokens)

add_executable(latency_bench latency.cpp)
target_link_libraries(latency_bench PRIVATE weir_http)
