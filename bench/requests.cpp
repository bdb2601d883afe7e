// Times reading, counting and rewriting requests. Prints the best of several rounds, in µs a call.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <random>

#include "protocols/json_tree.h"
#include "protocols/padded_text.h"
#include "protocols/request_shape.h"
#include "protocols/rewrite.h"

namespace {

using namespace weir;

// As in a JSON string: about one word in twelve has an escape.
std::string prose(std::size_t bytes, std::minstd_rand& random) {
  constexpr std::array kWords{"the ",   "river ",   "rises ",      "after ",  "heavy ",
                              "rain, ", "and ",     "a ",          "gauge ",  "measures ",
                              "its ",   "flow. ",   "water ",      "of ",     "in ",
                              "lower ", "channel ", "gates ",      "opened ", "morning ",
                              "to ",    "keeper ",  "\\\"no\\\" ", "end.\\n"};
  std::string text;
  while (text.size() < bytes) text += kWords.at(random() % kWords.size());
  return text;
}

PaddedText conversation(int messages, std::size_t bytes) {
  std::minstd_rand random{1};
  std::string body = R"({"model":"gpt-4o","max_tokens":500,"messages":[)";
  for (int index = 0; index < messages; ++index) {
    body += index % 2 == 0 ? R"({"role":"user",)" : R"({"role":"assistant",)";
    body += R"("content":")" + prose(bytes / messages, random) + R"("},)";
  }
  body.back() = ']';
  return PaddedText{body + "}"};
}

template <typename Work>
void report(const char* name, int calls, const Work& work) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::micro> best{std::chrono::hours{1}};
  for (int round = 0; round < 50; ++round) {
    const Clock::time_point start = Clock::now();
    for (int call = 0; call < calls; ++call) work();
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  std::printf("%-44s %8.2f\n", name, best.count() / calls);
}

Request read(const PaddedText& body) { return read_request(Protocol::chat, body.view()).value(); }

}  // namespace

int main() {
  const ModelTraits model = ModelTraits::of("gpt-4o");
  const PaddedText small = conversation(3, 900);
  const PaddedText large = conversation(1, 100'000);
  const PaddedText turn_50 = conversation(99, 400'000);
  report("read and bound, 1 KB", 2000, [&] { bound_input(read(small), model); });
  report("read and bound, 100 KB", 100, [&] { bound_input(read(large), model); });
  report("read, turn 50 of 400 KB", 20, [&] { read(turn_50); });
  report("read and count, all remembered", 20, [&] { count_input(read(turn_50), model); });

  for (const auto& [name, body] : {std::pair{"fingerprint, 1 KB", &small},
                                   {"fingerprint, 100 KB", &large},
                                   {"fingerprint, turn 50 of 400 KB", &turn_50}}) {
    const Request request = read(*body);
    report(name, 1000, [&] { return RequestShape::of(request, 1).encoded(); });
  }

  // The newest message differs each time, as it does in a real conversation.
  std::string fresh{turn_50.view().data(), turn_50.view().size()};
  const std::size_t size = fresh.size();
  const std::size_t mark = fresh.rfind(R"("content":")") + 11;
  fresh.insert(mark, 8, '0').append(64, ' ');
  int serial = 10'000'000;
  report("read and count, the last message new", 20, [&] {
    fresh.replace(mark, 8, std::to_string(++serial));
    count_input(read_request(Protocol::chat, {fresh.data(), size + 8}).value(), model);
  });

  const RewriteRules trim{.controls = {.max_context_tokens = 50'000}};
  report("read and trim to 50,000 tokens", 20,
         [&] { rewrite(read(turn_50), model, trim).value(); });
}
