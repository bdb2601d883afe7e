// Usage: tokenizer_bench FILE...
// Reports how fast each file is counted, in CPU time: the first pass, and the best of five. Each
// pass has a new thread, which remembers no words, so it gains only warm pages and CPU caches.
#include "tokens/tokenizer.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>

namespace {

void report(const char* path, const char* name, weir::Vocabulary vocabulary,
            std::string_view text) {
  std::int64_t tokens = 0;
  const auto megabytes_a_second = [&] {
    const std::clock_t start = std::clock();
    std::thread{[&] { tokens = weir::count_tokens(vocabulary, text); }}.join();
    const auto ticks = static_cast<double>(std::max<std::clock_t>(std::clock() - start, 1));
    return static_cast<double>(text.size()) / 1e6 / (ticks / CLOCKS_PER_SEC);
  };
  const double first = megabytes_a_second();
  double best = first;
  for (int pass = 1; pass < 5; ++pass) best = std::max(best, megabytes_a_second());
  std::printf("%-6s %10zu bytes %9" PRId64 " tokens  first %6.1f MB/s  best %6.1f MB/s  %s\n", name,
              text.size(), tokens, first, best, path);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: tokenizer_bench FILE...\n", stderr);
    return 2;
  }
  for (int index = 1; index < argc; ++index) {
    std::ifstream file{argv[index], std::ios::binary};
    if (!file) {
      std::perror(argv[index]);
      return 1;
    }
    const std::string text{std::istreambuf_iterator<char>{file}, {}};
    report(argv[index], "o200k", weir::Vocabulary::o200k, text);
    report(argv[index], "cl100k", weir::Vocabulary::cl100k, text);
  }
}
