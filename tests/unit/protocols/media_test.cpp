#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "protocols/request_support.h"

namespace weir::testing_requests {
namespace {

using namespace std::string_literals;

std::string little(std::uint32_t number, int size) {
  std::string bytes;
  for (; size > 0; --size, number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

std::string big(std::uint32_t number, int size) {
  const std::string bytes = little(number, size);
  return {bytes.rbegin(), bytes.rend()};
}

std::string base64(const std::string& bytes) { return absl::Base64Escape(bytes); }

std::string png(int width, int height) {
  return "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"s + big(width, 4) + big(height, 4) +
         repeated("\xff", 30'000);
}

// The tokens that one block adds to a user's message.
std::int64_t tokens_of(Protocol protocol, const std::string& block, std::string_view model) {
  const std::string field = protocol == Protocol::responses ? "input" : "messages";
  const auto count = [&](const std::string& content) {
    return Call{protocol, "{'model':'m','max_tokens':1,'" + field +
                              "':[{'role':'user','content':[" + content + "]}]}"}
        .count(model);
  };
  return count(block) - count("");
}

std::int64_t chat_image(const std::string& image, std::string_view model,
                        const std::string& detail = "auto") {
  return tokens_of(Protocol::chat,
                   "{'type':'image_url','image_url':{'url':'data:image/png;base64," +
                       base64(image) + "','detail':'" + detail + "'}}",
                   model);
}

std::int64_t claude_block(const std::string& block, std::string_view model = "claude-sonnet-4-6") {
  return tokens_of(Protocol::messages, block, model);
}

std::string source(const std::string& type, const std::string& data) {
  return "{'source':{'data':'" + data + "','type':'base64'},'type':'" + type + "'}";
}

TEST(Media, ReadsTheSizeOfEachImageFormat) {
  const std::string webp = "RIFF\0\0\0\0WEBP"s;
  const std::string metadata = "\xFF\xE1"s + big(40'001, 2) + std::string(39'999, '\xC0');
  for (const std::string& image :
       {png(280, 560), "GIF89a" + little(280, 2) + little(560, 2),
        "\xFF\xD8" + metadata + "\xFF\xFF\xC2\0\x11\x08"s + big(560, 2) + big(280, 2) + "\x03",
        webp + "VP8X" + std::string(8, '\0') + little(279, 3) + little(559, 3),
        webp + "VP8L\0\0\0\0/"s + little(279 | 559 << 14, 4),
        webp + "VP8 " + std::string(10, '\0') + little(280, 2) + little(560, 2)}) {
    EXPECT_EQ(claude_block(source("image", base64(image))), 10 * 20);
    for (std::size_t size = 1; size < 32; ++size) {
      EXPECT_LE(claude_block(source("image", base64(image.substr(0, size)))), 1568);
    }
  }
}

TEST(Media, ReadsBase64ThatIsEscapedOrInLines) {
  std::string data = absl::StrReplaceAll(base64(png(280, 560)), {{"/", "\\/"}});
  EXPECT_EQ(claude_block(source("image", data)), 200);
  EXPECT_EQ(claude_block(source("image", data.insert(5, "\\r\\n"))), 200);
}

TEST(Media, UsesEachFamilysFormula) {
  EXPECT_EQ(chat_image(png(1024, 1024), "gpt-4o"), 765);
  EXPECT_EQ(chat_image(png(2048, 4096), "gpt-4.1-2025-04-14"), 1105);
  EXPECT_EQ(chat_image(png(4096, 8192), "gpt-4o", "low"), 85);
  EXPECT_EQ(chat_image(png(100, 100), "openai/gpt-4o-mini"), 2833 + 5667);
  EXPECT_EQ(chat_image(png(100, 100), "gpt-5-2025-08-07"), 70 + 140);
  EXPECT_EQ(chat_image(png(100, 100), "o3"), 75 + 150);
  EXPECT_EQ(chat_image(png(1024, 1024), "gpt-4.1-mini"), 1659);
  EXPECT_EQ(chat_image(png(6400, 6400), "gpt-5.2"), 1536);
  EXPECT_EQ(chat_image(png(6400, 6400), "gpt-5.4"), 2500);
  EXPECT_EQ(chat_image(png(6400, 6400), "gpt-5.5"), 10'000);
  EXPECT_EQ(chat_image(png(6400, 6400), "gpt-5.6"), 40'000);
  EXPECT_EQ(chat_image(png(6400, 6400), "gpt-5.6", "high"), 2500);
  for (const char* model : {"claude-3-5-sonnet-latest", "claude-sonnet-4-20250514",
                            "claude-haiku-4-5-20251001", "anthropic/claude-opus-4.6"}) {
    EXPECT_EQ(chat_image(png(6400, 6400), model), 1568) << model;
  }
  for (const char* model : {"claude-opus-4-7", "claude-sonnet-5", "claude-fable-5-2"}) {
    EXPECT_EQ(chat_image(png(6400, 6400), model), 4784) << model;
  }
}

TEST(Media, TakesTheWorstCaseForAnImageThatItCannotSee) {
  EXPECT_NEAR(tokens_of(Protocol::chat, "{'image_url':'https://example.com/a.png'}", "gpt-4o"),
              85 + 8 * 170, 10);
  EXPECT_NEAR(tokens_of(Protocol::responses, "{'type':'input_image','file_id':'f'}", "gpt-5.6"),
              10'000, 10);
  EXPECT_NEAR(claude_block("{'type':'image','source':{'type':'file','file_id':'f'}}"), 1568, 10);
}

TEST(Media, FindsImagesInToolResults) {
  EXPECT_EQ(claude_block("{'type':'tool_result','content':[" +
                         source("image", base64(png(28, 28))) + "]}"),
            1);
  const Call call = responses(
      ",'input':[{'type':'computer_call_output','output':{'type':'computer_screenshot',"
      "'image_url':'data:image/png;base64," +
      base64(png(100, 100)) + "'}}]");
  EXPECT_EQ(call.count(), 6 + 255);
  EXPECT_LT(bound_input(*call.read, ModelTraits::of("gpt-4o")), 500);
}

TEST(Media, CountsFilesByPagesOrAsText) {
  const std::string pdf = "%PDF-1.4 <</Type /Pages>> <</Type /Page>> <</Type/Page/X 1>>";
  EXPECT_EQ(claude_block(source("document", base64(pdf))), 2 * (3000 + 1568));
  EXPECT_EQ(claude_block(source("document", base64("%PDF-1.7" + std::string(120'000, '\0')))),
            3 * (3000 + 1568));
  for (const char* start : {"", "data:text/plain;base64,"}) {
    EXPECT_EQ(tokens_of(Protocol::responses,
                        "{'type':'input_file','file_data':'" + (start + base64(words(9000))) + "'}",
                        "gpt-4o"),
              9000);
  }
}

TEST(Media, CountsAudioByItsLength) {
  const std::string wav = "RIFF\0\0\0\0WAVEfmt "s + std::string(12, '\0') + little(48'000, 4);
  const auto audio = [](const std::string& bytes) {
    return "{'type':'input_audio','input_audio':{'format':'wav','data':'" + base64(bytes) + "'}}";
  };
  EXPECT_NEAR(tokens_of(Protocol::chat, audio(wav + std::string(480'000, '\0')), "gpt-4o"), 100, 1);
  EXPECT_NEAR(tokens_of(Protocol::chat, audio(std::string(40'000, '\1')), "gpt-4o"), 100, 1);
  EXPECT_TRUE(responses(",'input':[{'role':'user','content':[" + audio(wav) + "]}]")->has_audio);
}

TEST(Media, CountsEncryptedReasoningByItsSize) {
  const std::string sealed = base64(repeated("\x91\x07\xE3\x5A", 3000));
  EXPECT_EQ(claude_block("{'type':'thinking','thinking':'','signature':'" + sealed + "'}"), 3000);
  EXPECT_EQ(claude_block("{'type':'redacted_thinking','data':'" + sealed + "'}"), 3000);
  EXPECT_EQ(
      responses(",'input':[{'type':'reasoning','encrypted_content':'" + sealed + "'}]").count(),
      3006);
}

TEST(Media, CannotHideText) {
  const std::string prose = words(9000);
  const std::string unspaced = repeated("word.", 9000);
  for (const std::string& block :
       {"{'type':'tool_use','input':" + source("image", unspaced) + "}",
        "{'type':'tool_use','input':{'content':[" + source("image", unspaced) + "]}}",
        "{'type':'document','source':{'type':'text','data':'" + unspaced + "'}}",
        "{'type':'document','source':{'type':'content','content':[{'text':'" + prose + "'}]}}",
        "{'type':'search_result','source':'" + unspaced + "'}", source("text", unspaced),
        source("image", prose), "{'type':'image','text':'" + prose + "'}",
        "{'type':'" + prose + "'}", "{'" + prose + "':'a'}",
        "{'type':'thinking','signature':'" + prose + "'}"}) {
    EXPECT_GE(claude_block(block), 9000) << block.substr(0, 60);
  }
  EXPECT_GE(tokens_of(Protocol::chat, "{'type':'text','image_url':'" + unspaced + "'}", "gpt-4o"),
            9000);
}

}  // namespace
}  // namespace weir::testing_requests
