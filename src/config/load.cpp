#include "config/load.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>

#include "config/sections.h"

namespace weir {
namespace config {

Result<std::string> read_file(const std::filesystem::path& path, std::size_t mebibytes_max) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::array<char, 16384> chunk{};
  while (file && text.size() <= mebibytes_max << 20) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > mebibytes_max << 20) {
    return Error{Cause::invalid_request, fmt::format("is larger than {} MiB", mebibytes_max)};
  }
  if (file.eof()) return text;
  return Error{Cause::invalid_request, "cannot be read: " + std::generic_category().message(errno)};
}

bool is_header_text(std::string_view text) {
  return std::ranges::all_of(text, absl::ascii_isprint);
}

namespace {

// With no file, an empty document gives every default.
std::optional<Node> read_document(const ConfigSources& sources, Report& report) {
  constexpr std::size_t kMebibytesMax = 1;
  if (!sources.file) return Node{};
  const auto text = read_file(*sources.file, kMebibytesMax);
  if (text) return parse_document(*text, report);
  report.error(0, fmt::format("{} {}", sources.file->string(), text.error().message));
  return std::nullopt;
}

void read_sections(Node& document, Draft& draft, Report& report) {
  draft.environment.apply_to(document);
  Section root{Setting{document, report}};
  const Unsupported unsupported{root["ignore_settings"]};
  for (const Setting& variable : root["environment_variables"].members()) {
    if (!variable.node().children.empty()) variable.error("must be text");
  }
  read_own_sections(root, draft);
  read_litellm_settings(root, unsupported, draft, report);
  read_model_list(root["model_list"], unsupported, draft);
  unsupported.review_root(root);
}

}  // namespace
}  // namespace config

LoadedConfig load_config(const ConfigSources& sources) {
  const std::filesystem::path file = sources.file.value_or("");
  config::Report report{file.string()};
  config::Draft draft{.environment = config::Environment{sources.environment},
                      .folder = file.parent_path()};
  if (auto document = config::read_document(sources, report)) {
    config::read_sections(*document, draft, report);
  }
  config::add_outside_sources(sources, draft, report);
  if (report.has_errors()) return {nullptr, report.errors(), report.warnings()};
  if (draft.config.deployments.empty()) {
    report.warning(0, file.string() + " has no model that can be served");
  }
  return {std::make_shared<const Config>(std::move(draft.config)), {}, report.warnings()};
}

}  // namespace weir
