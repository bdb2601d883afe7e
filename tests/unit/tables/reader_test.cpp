#include "tables/reader.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace weir::tables {
namespace {

using testing::HasSubstr;

// The rows as "line:id:count ", or the error. The answer must not depend on how the bytes are cut.
std::string rows_of(std::string_view file) {
  static const std::vector<Layout> kLayouts{
      {{{{"request_id", "id"}, true}, {{"input_tokens", "prompt_tokens"}, true}}}};
  const auto read_in_pieces = [&](std::size_t size) {
    std::string rows;
    Reader reader{kLayouts, [&](Row& row) {
                    rows += fmt::format("{}:{}:{} ", row.line(), row.text(0),
                                        row.count(1).value_or(-1));
                  }};
    for (std::size_t start = 0; start < file.size(); start += size) {
      if (const Result<> fed = reader.feed(file.substr(start, size)); !fed)
        return fed.error().message;
    }
    const Result<std::size_t> finished = reader.finish();
    return finished ? rows : finished.error().message;
  };
  EXPECT_EQ(read_in_pieces(1), read_in_pieces(4096));
  return read_in_pieces(7);
}

TEST(TableReader, FindsColumnsByNameUnderTitles) {
  EXPECT_EQ(rows_of("Usage \"report\n\nInput Tokens;x;Request ID;\r\n1.234;;a;\r\n;;;\r5;;b;\n"
                    "Total;;;"),
            "4:a:1234 6:b:5 ");
  EXPECT_EQ(rows_of("id,request_id,input_tokens\n1, \"a\nb\" ,\"1,200\"\n2,c,37.0"),
            "2:a\nb:1200 4:c:37 ");
}

TEST(TableReader, TellsATotalFromAUserOfThatName) {
  EXPECT_EQ(rows_of("user,id,input_tokens\nsum,a,5\nTotal,b,6\nTotal,,11"), "2:a:5 3:b:6 ");
}

TEST(TableReader, FollowsTheByteOrderMark) {
  const std::string text = "id\tinput_tokens\r\na\t7\r\n";
  EXPECT_EQ(rows_of("\xEF\xBB\xBF" + text), "2:a:7 ");
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide.append({letter, '\0'});
  EXPECT_EQ(rows_of(wide), "2:a:7 ");
}

TEST(TableReader, ReadsJsonLines) {
  EXPECT_EQ(rows_of("{\"id\":7,\"input_tokens\":\"12\"}\n\n"
                    R"({"usage":{"prompt_tokens":3.0},"id":"b"})"),
            "1:7:12 3:b:3 ");
}

TEST(TableReader, NamesTheLineThatIsBroken) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "The file is empty"},
      {"id,output\na,1", "Line 1: the header has no input_tokens"},
      {"id,input_tokens,input_tokens\n", "Line 1: the header has input_tokens twice"},
      {"id,input_tokens\na,1\nb,n/a", "Line 3: input_tokens \"n/a\" is not a whole number"},
      {"id,input_tokens\na,-1", "Line 2: input_tokens \"-1\""},
      {"id,input_tokens\na,1.5", "Line 2: input_tokens \"1.5\""},
      {"id,input_tokens\na,", "Line 2: input_tokens is empty"},
      {"id,input_tokens\na,1,234", "Line 2: the row has 3 cells"},
      {"id,input_tokens,x\na,1", "Line 2: the row has 2 cells"},
      {"id,input_tokens\n\"a,1\nb,2\n", "Line 2: a quote is never closed"},
      {"id;input_tokens\na;2.000", "Line 2: input_tokens \"2.000\" is ambiguous"},
      {"{\"id\":\"a\",\"input_tokens\":1}\n{\"id\":\"b\",\"inp", "Line 2: this is not one whole"},
      {"{\"id\":\"a\",\"input_tokens\":1}\n{\"id\":\"b\"}",
       "Line 2: the object has no input_tokens"},
      {"[{\"id\":1}]", "Line 1: this is one JSON array"}};
  for (const auto& [file, message] : cases) EXPECT_THAT(rows_of(file), HasSubstr(message));
}

TEST(Spellings, ReadsTimes) {
  for (const char* text :
       {"2027-01-13T10:00:00Z", "2027-01-13 10:00", "2027-01-13 15:30:00+05:30",
        "2027-01-13T11:00:00+0100", "2027/01/13 10:00:00 UTC", "13.01.2027 10:00",
        "1/13/2027 10:00 AM", "13/01/2027 10:00", "13 Jan 2027 10:00", "2027-01-13 10:00:00,000",
        "1799834400", "1799834400000", "1.7998344e9", "1,799,834,400"}) {
    const Result<Time> time = read_time(text, {});
    EXPECT_EQ(time ? format_time(*time) : time.error().message, "2027-01-13T10:00:00Z") << text;
  }
  for (const char* text : {"46400", "13/01/27", "2027-02-30", "soon"}) {
    EXPECT_FALSE(read_time(text, {})) << text;
  }
}

TEST(Spellings, DoesNotGuessTheOrderOfADate) {
  EXPECT_THAT(read_time("01/02/2027", {}).error().message, HasSubstr("ambiguous"));
  EXPECT_EQ(read_time("01/02/2027", {DateOrder::day_first}).value(), parse_time("2027-02-01"));
  EXPECT_EQ(read_time("01/02/2027", {DateOrder::month_first}).value(), parse_time("2027-01-02"));
}

}  // namespace
}  // namespace weir::tables
