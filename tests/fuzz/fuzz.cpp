#include "fuzz.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>

namespace weir::fuzz {
namespace {

struct Target {
  std::string_view name;  // Also that of its seeds and its dictionary.
  void (*run)(std::string_view);
};

constexpr auto kTargets = std::to_array<Target>({
    {"config", fuzz_config},
    {"http", fuzz_http},
    {"media", fuzz_media},
    {"request", fuzz_request},
    {"response", fuzz_response},
    {"sse", fuzz_sse},
    {"tokenizer", fuzz_tokenizer},
    {"trace", fuzz_trace},
    {"upload", fuzz_upload},
    {"values", fuzz_values},
});

const Target* chosen_target = nullptr;

}  // namespace

void require(bool holds, std::string_view evidence, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: does not hold. {}\n", where.file_name(), where.line(), evidence);
  std::abort();
}

std::size_t choose(std::string_view input, std::string_view purpose, std::size_t bound) {
  const std::hash<std::string_view> hash;
  return (hash(input) ^ hash(purpose)) % bound;
}

std::vector<std::string_view> pieces_of(std::string_view input) {
  std::minstd_rand random{choose(input, "cuts", std::minstd_rand::modulus)};
  const std::size_t longest = std::size_t{1} << choose(input, "longest piece", 8);
  std::vector<std::string_view> pieces;
  while (!input.empty()) {
    pieces.push_back(input.substr(0, 1 + random() % longest));
    input.remove_prefix(pieces.back().size());
  }
  return pieces;
}

// One program holds every target, and its first argument picks one. libFuzzer ignores "--" options.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const Target& target : kTargets) {
    if (*count > 1 && (*arguments)[1] == fmt::format("--{}", target.name)) chosen_target = &target;
  }
  require(chosen_target != nullptr, "Usage: weir_fuzz --TARGET [LIBFUZZER OPTIONS]");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen_target->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

}  // namespace weir::fuzz
