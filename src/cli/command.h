#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

// A subcommand is plain data and a function, so that only main.cpp pays the parser's compile time.
namespace weir::cli {

enum class Exit : std::uint8_t {
  done,
  failed,       // The gateway refused, or the command found something wrong.
  bad_usage,    // The command line is wrong.
  unreachable,  // No answer from the gateway, or a 5xx.
  bad_key,      // There is no key, or it may not do this.
  not_found,
};

// Ends the command. main() prints the message.
class Failure : public std::runtime_error {
 public:
  Failure(Exit exit, const std::string& message) : std::runtime_error{message}, exit{exit} {}
  Exit exit;
};

struct Option {
  enum class Kind : std::uint8_t { text, integer, number, flag, list };

  // "--name", "-n,--name", or "name" for a positional. Arguments knows it as "name".
  std::string spelling;
  std::string help;
  Kind kind = Kind::text;
  bool required = false;
  std::string usual;  // The default.
  std::vector<std::string> choices;

  [[nodiscard]] std::string name() const;
};

// What the command line gave. Numbers and choices have been checked.
class Arguments {
 public:
  std::map<std::string, std::vector<std::string>, std::less<>> values;

  [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
  [[nodiscard]] std::string text(std::string_view name) const;  // Empty if it was not given.
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t least,
                                     std::int64_t most) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::string footer;  // Shown at the end of --help: examples, mostly.
  std::vector<Option> options;
  std::function<Exit(const Arguments&)> run;  // Null if it only has subcommands.
  std::vector<Command> subcommands;
};

}  // namespace weir::cli
