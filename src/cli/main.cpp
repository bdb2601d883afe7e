#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands.h"

namespace {

constexpr int kWorkersMax = 1024;

void add_serve_options(CLI::App& serve, weir::ServeOptions& options) {
  serve.add_option("-c,--config", options.config_file, "A config.yaml, in LiteLLM's format");
  serve.add_option("--host", options.host, "The address to listen on")->capture_default_str();
  serve.add_option("--port", options.port, "The port; 0 picks a free one")->capture_default_str();
  serve.add_option("--data-dir", options.data_directory, "Where keys and the ledger are kept")
      ->capture_default_str();
  serve.add_option("--workers", options.workers, "Event loops; one a core by default")
      ->check(CLI::Range(1, kWorkersMax));
  serve.add_option("--upstream", options.upstream,
                   "Serve the models of this server, such as vLLM, Ollama or llama.cpp");
  serve.add_option("--budget", options.budget, "Cap the whole gateway in dollars, as in 20/day");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app{"An LLM gateway for rate limits, quotas and load shedding", "weir"};
  app.set_version_flag("--version", "weir " WEIR_VERSION);
  app.require_subcommand(1);

  weir::ServeOptions options;
  CLI::App* serve = app.add_subcommand("serve", "Run the gateway");
  add_serve_options(*serve, options);
  app.add_subcommand("check", "List every problem in a config file")
      ->add_option("file,-c,--config", options.config_file, "The config.yaml")
      ->required();

  CLI11_PARSE(app, argc, argv);
  return serve->parsed() ? weir::serve(options) : weir::check(options.config_file);
} catch (const std::exception& error) {
  std::cerr << "weir: " << error.what() << '\n';
  return 1;
}
