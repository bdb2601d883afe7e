#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Output for people. Whatever goes through a Table or say() is made printable first.
namespace weir::cli {

// The text with control characters, direction overrides and bytes that are not UTF-8 spelled out,
// so that a name cannot move the cursor, start a line or set the window's title.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);  // The same, but line breaks stay.

void say(std::string_view line);   // On standard output.
void note(std::string_view line);  // On standard error, for remarks that a pipe should not get.

// A file's content, on standard output. Only for a terminal is it made printable.
void print_document(std::string text);

// Shown only on a terminal, and never under NO_COLOR.
enum class Tone : std::uint8_t { plain, good, warning, bad, faint };

struct Cell {
  Cell(std::string text, Tone tone = Tone::plain) : text{std::move(text)}, tone{tone} {}
  Cell(const char* text) : text{text} {}

  std::string text;
  Tone tone = Tone::plain;
};

class Table {
 public:
  // A heading that starts with ">" is for a column aligned to the right. With no headings there is
  // no head line, which suits a list of names and values.
  explicit Table(std::vector<std::string> headings = {});

  void add(std::vector<Cell> row);
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  // With no rows it prints `if_empty`, if there is one.
  void print(std::string_view if_empty = {}) const;

 private:
  std::vector<Cell> head_;
  std::vector<bool> to_the_right_;
  std::vector<std::vector<Cell>> rows_;
};

// Shares of 1: what is used, and after it what is held.
std::string bar(double used, double held = 0);

// How far a long job is, on standard error: one line redrawn on a terminal, else a line now and
// then.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // A `total` of 0 is unknown.
  void show(std::string_view step, std::int64_t done = 0, std::int64_t total = 0);

 private:
  std::string last_;
};

std::string with_commas(std::int64_t number);

}  // namespace weir::cli
