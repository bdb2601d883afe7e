#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weir::config {

// Every problem found while loading. Messages name settings, never their values, which may be
// secret. Line 0 is for what does not come from the file.
class Report {
 public:
  explicit Report(std::string file) : file_{std::move(file)} {}

  void error(int line, std::string_view message) { errors_.add(line, message); }
  void warning(int line, std::string_view message) { warnings_.add(line, message); }
  [[nodiscard]] bool has_errors() const { return !errors_.by_line.empty(); }
  [[nodiscard]] bool is_full_of_errors() const { return errors_.overflowed; }

  // In the order of the file, each on one line.
  [[nodiscard]] std::vector<std::string> errors() const { return errors_.lines(file_); }
  [[nodiscard]] std::vector<std::string> warnings() const { return warnings_.lines(file_); }

 private:
  struct Messages {
    void add(int line, std::string_view message);
    [[nodiscard]] std::vector<std::string> lines(std::string_view file) const;

    std::multimap<int, std::string> by_line;
    bool overflowed = false;
  };

  std::string file_;
  Messages errors_;
  Messages warnings_;
};

}  // namespace weir::config
