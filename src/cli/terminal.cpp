#include "cli/terminal.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <cstdlib>

#include "core/text.h"

namespace weir::cli {
namespace {

constexpr int kBarWidth = 20;

// Controls, and the marks that break a line or reorder the text around them.
bool steers_a_terminal(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

// As fmt counts it, which knows the wide scripts.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

std::string painted(const std::string& text, Tone tone) {
  static const bool has_colour = ::isatty(STDOUT_FILENO) == 1 && std::getenv("NO_COLOR") == nullptr;
  constexpr std::array kCodes{0, 32, 33, 31, 2};
  if (!has_colour || tone == Tone::plain) return text;
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<std::size_t>(tone)), text);
}

bool redraws() { return ::isatty(STDERR_FILENO) == 1; }

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (auto next = valid.begin(); next != valid.end();) {
    const auto first = next;
    const std::uint32_t code = boost::locale::utf::utf_traits<char>::decode_valid(next);
    shown += steers_a_terminal(code) ? fmt::format("\\u{:04x}", code) : std::string{first, next};
  }
  return shown;
}

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string{text}, '\n');
  for (std::string& line : lines) line = printable(line);
  return absl::StrJoin(lines, "\n");
}

void say(std::string_view line) { fmt::print("{}\n", printable(line)); }

void note(std::string_view line) {
  static_cast<void>(std::fflush(stdout));
  fmt::print(stderr, "{}\n", printable(line));
}

void print_document(std::string text) {
  if (::isatty(STDOUT_FILENO) == 1) {
    std::erase(text, '\r');
    text = printable_lines(text);
  }
  fmt::print("{}", text);
}

Table::Table(std::vector<std::string> headings) {
  for (const std::string& heading : headings) {
    to_the_right_.push_back(heading.starts_with('>'));
    head_.emplace_back(printable(heading.substr(to_the_right_.back() ? 1 : 0)), Tone::faint);
  }
}

void Table::add(std::vector<Cell> row) {
  for (Cell& cell : row) cell.text = printable(cell.text);
  rows_.push_back(std::move(row));
}

void Table::print(std::string_view if_empty) const {
  if (rows_.empty()) {
    if (!if_empty.empty()) say(if_empty);
    return;
  }
  std::vector<std::vector<Cell>> lines = rows_;
  if (!head_.empty()) lines.insert(lines.begin(), head_);
  std::vector<std::size_t> widths;
  for (const std::vector<Cell>& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(line[i].text));
    }
  }
  for (const std::vector<Cell>& line : lines) {
    std::string text;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - width_of(line[i].text), ' ');
      const std::string cell = painted(line[i].text, line[i].tone);
      text +=
          (i < to_the_right_.size() && to_the_right_[i] ? padding + cell : cell + padding) + "  ";
    }
    fmt::print("{}\n", text.substr(0, text.find_last_not_of(' ') + 1));
  }
}

// Only what is wholly used fills the bar, and any use shows.
std::string bar(double used, double held) {
  const auto cells = [](double share) {
    if (std::isnan(share) || share <= 0) return 0;
    if (share >= 1) return kBarWidth;
    return std::clamp(static_cast<int>(std::lround(share * kBarWidth)), 1, kBarWidth - 1);
  };
  std::string drawn;
  for (int i = 0; i < kBarWidth; ++i) {
    drawn += i < cells(used) ? "█" : (i < cells(used + held) ? "▒" : "·");
  }
  return drawn;
}

Progress::~Progress() {
  if (!last_.empty() && redraws()) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void Progress::show(std::string_view step, std::int64_t done, std::int64_t total) {
  const double share = total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 0;
  std::string line = printable(step);
  // Elsewhere than on a terminal, a line for each tenth is enough.
  const std::string stage = fmt::format("{} {}", line, static_cast<int>(share * 10));
  if (done > 0 || total > 0) line += ": " + with_commas(done);
  if (total > 0) line += fmt::format(" of {} {}", with_commas(total), bar(share));
  if (redraws()) {
    fmt::print(stderr, "\r\033[K{}", line);
  } else if (stage != last_) {
    fmt::print(stderr, "{}\n", line);
  }
  last_ = stage;
}

std::string with_commas(std::int64_t number) {
  return (number < 0 ? "-" : "") + fmt::format("{}", fmt::group_digits(std::abs(number)));
}

}  // namespace weir::cli
