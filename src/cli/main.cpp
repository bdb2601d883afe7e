#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/subcommands.h"
#include "cli/terminal.h"

namespace weir::cli {
namespace {

std::vector<Command> all_commands() {
  return {
      serve_command(),    check_command(),     status_command(),   key_command(),
      usage_command(),    explain_command(),   plan_command(),     grant_command(),
      incident_command(), reconcile_command(), simulate_command(), import_command(),
      migrate_command(),  backup_command(),
  };
}

CLI::Option* declare(CLI::App& app, const Option& option) {
  using enum Option::Kind;
  if (option.kind == flag) {
    return app.add_flag(option.spelling)->description(option.help)->disable_flag_override();
  }
  CLI::Option* declared = app.add_option(option.spelling)->description(option.help);
  declared->type_name("TEXT")->required(option.required)->default_str(option.usual);
  if (option.kind == integer) {
    declared->type_name("N")->check(
        CLI::TypeValidator<std::int64_t>{"a whole number"}.description(""));
  }
  if (option.kind == number) {
    declared->type_name("NUMBER")->check(CLI::TypeValidator<double>{"a number"}.description(""));
  }
  if (option.kind == list) {
    // A named one takes one value each time, so that it cannot swallow a positional.
    declared->take_all()->expected(1, -1)->allow_extra_args(!declared->nonpositional());
  }
  if (!option.choices.empty()) declared->check(CLI::IsMember(option.choices));
  return declared;
}

void declare(CLI::App& parent, const Command& command) {
  CLI::App& app = *parent.add_subcommand(command.name, command.summary);
  app.footer(command.footer)->require_subcommand(command.run ? 0 : 1, 1);
  for (const Option& option : command.options) declare(app, option);
  for (const Command& subcommand : command.subcommands) declare(app, subcommand);
}

// An option that a command shares with its subcommand may stand on either side of that one's name.
Exit run_chosen(const CLI::App& parent, const std::vector<Command>& commands, Arguments given) {
  const CLI::App& app = *parent.get_subcommands().front();
  const Command& command = *std::ranges::find(commands, app.get_name(), &Command::name);
  for (const Option& option : command.options) {
    const CLI::Option& parsed = *app.get_option(CLI::detail::split(option.spelling, ',').back());
    if (parsed.count() > 0) {
      given.values[option.name()] = parsed.results();
    } else if (!option.usual.empty()) {
      given.values.try_emplace(option.name(), 1, option.usual);
    }
  }
  if (!app.get_subcommands().empty()) return run_chosen(app, command.subcommands, std::move(given));
  return command.run(given);
}

Exit run(int argc, char** argv) {
  CLI::App app{"An LLM gateway for rate limits, quotas and load shedding", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) declare(app, command);
  app.footer(
      "Exit codes: 0 done; 1 refused, or something is wrong; 2 a wrong command line;\n"
      "3 the gateway does not answer; 4 the key is missing or refused; 5 not found.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    // CLI11 would say only that a subcommand is required, also when it was misspelt.
    if (std::string_view{error.what()} == "A subcommand is required") {
      // What follows it may hold a password.
      if (const auto words = app.remaining(true); !words.empty())
        note("weir: unknown: " + words[0]);
      std::cerr << app.help();
      return Exit::bad_usage;
    }
    return app.exit(error) == 0 ? Exit::done : Exit::bad_usage;
  }
  return run_chosen(app, commands, {});
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) try {
  return static_cast<int>(weir::cli::run(argc, argv));
} catch (const std::exception& error) {
  std::cerr << "weir: " << weir::cli::printable_lines(error.what()) << '\n';
  const auto* failure = dynamic_cast<const weir::cli::Failure*>(&error);
  return static_cast<int>(failure != nullptr ? failure->exit : weir::cli::Exit::failed);
}
