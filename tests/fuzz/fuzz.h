#pragma once

#include <source_location>
#include <string_view>
#include <vector>

// Each target takes any bytes, and ends the process if what it checks does not hold for them.
namespace weir::fuzz {

void fuzz_config(std::string_view input);
void fuzz_http(std::string_view input);
void fuzz_media(std::string_view input);
void fuzz_request(std::string_view input);
void fuzz_response(std::string_view input);
void fuzz_sse(std::string_view input);
void fuzz_tokenizer(std::string_view input);
void fuzz_trace(std::string_view input);
void fuzz_upload(std::string_view input);
void fuzz_values(std::string_view input);

// `evidence` is printed if it does not hold.
void require(bool holds, std::string_view evidence = {},
             std::source_location where = std::source_location::current());

// In memory of exactly its size, so that AddressSanitizer sees a read past either end.
class ExactCopy {
 public:
  explicit ExactCopy(std::string_view bytes) : bytes_{bytes.begin(), bytes.end()} {}
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

// A number below `bound` that depends only on the input and `purpose`. Choices are made this way so
// that an input stays a plain file of the kind that users send.
std::size_t choose(std::string_view input, std::string_view purpose, std::size_t bound);

// The input, cut as a network might deliver it.
std::vector<std::string_view> pieces_of(std::string_view input);

}  // namespace weir::fuzz
