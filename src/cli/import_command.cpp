#include <fmt/format.h>

#include "cli/data_options.h"
#include "cli/display.h"
#include "cli/node.h"
#include "cli/subcommands.h"
#include "core/crypto.h"
#include "http/event_loop.h"
#include "transfer/copies.h"
#include "transfer/importer.h"

namespace weir::cli {
namespace {

using Weight = ImportRemark::Weight;
constexpr std::array<std::string_view, 3> kWeightNames{"note", "blocked", "left_out"};

// LiteLLM applied its defaults and ceilings when it made each account.
Config without_presets(Config config) {
  config.default_key_fields.clear();
  config.default_user_fields.clear();
  config.key_field_ceilings.clear();
  return config;
}

// As one more node, so that those that are serving see the accounts and their spend at once.
ImportReport import_into(const Incoming& incoming, const Config& config,
                         const std::filesystem::path& directory, Time now) {
  const std::unique_ptr<Store> store = open_store(config, directory);
  const std::string master_key = config.master_key.empty() ? random_bytes(32) : config.master_key;
  Node node{*store, std::make_shared<const Config>(config), master_key};
  Progress progress;
  const CopyProgress show = [&](std::string_view step, std::int64_t done) {
    progress.show(step, done, std::ssize(incoming.accounts));
  };
  const ImportTarget target{*store, node.accounts(), node.quota()};
  Result<ImportReport> report = Error{};
  http::run_on_new_loop([&]() -> Task<> {
    report = co_await import_accounts(incoming, target, now, show);
    co_await node.tidy_up();
  });
  if (report) return std::move(*report);
  throw Failure{Exit::failed, report.error().message + " Run the import again to go on."};
}

ImportReport run_for_real(const Incoming& incoming, const Config& config,
                          const std::filesystem::path& directory, Time now) {
  if (config.database_url.empty()) return import_into(incoming, config, directory, now);
  // A node that is serving may have the data directory.
  const ScratchDirectory scratch{std::filesystem::temp_directory_path() / "weir-import-"};
  return import_into(incoming, config, scratch.path(), now);
}

ImportReport rehearse_import(const Incoming& incoming, const Config& config,
                             const std::filesystem::path& directory, Time now) {
  const ScratchDirectory scratch{std::filesystem::temp_directory_path() / "weir-import-"};
  if (const auto snapshot = open_snapshot({directory, config.database_url})) {
    copy_to_directory(*snapshot, scratch.path(), tables_read_by_import(), [](auto, auto) {});
  }
  Config alone = config;
  alone.database_url.clear();
  alone.redis.reset();
  return import_into(incoming, alone, scratch.path(), now);
}

json::object import_json(const ImportReport& report, bool is_dry_run) {
  json::object counts;
  for (const auto& [kind, each] : report.counts) {
    counts[name_of(kind)] = json::object{{"created", each.created},
                                         {"updated", each.updated},
                                         {"unchanged", each.unchanged},
                                         {"deleted", each.deleted},
                                         {"spend", to_dollars(each.spend)}};
  }
  json::array remarks;
  for (const ImportRemark& remark : report.remarks) {
    const auto& names = remark.restrictions;
    remarks.push_back(
        json::object{{"kind", kWeightNames.at(static_cast<std::size_t>(remark.weight))},
                     {"account", text_or_null(remark.account)},
                     {"text", remark.text},
                     {"restrictions", json::array(names.begin(), names.end())}});
  }
  return {{"dry_run", is_dry_run}, {"counts", std::move(counts)}, {"remarks", std::move(remarks)}};
}

void print_import(const ImportReport& report, bool is_dry_run) {
  Table counts{{"", ">CREATED", ">UPDATED", ">UNCHANGED", ">DELETED", ">SPEND BOOKED"}};
  for (const auto& [kind, each] : report.counts) {
    counts.add({fmt::format("{}s", name_of(kind)), with_commas(each.created),
                with_commas(each.updated), with_commas(each.unchanged), with_commas(each.deleted),
                shown_dollars(to_dollars(each.spend))});
  }
  counts.print("LiteLLM's database has no accounts.");
  Table remarks;
  std::set<std::string> restrictions;
  for (const ImportRemark& remark : report.remarks) {
    Cell weight{"Note"};
    if (remark.weight == Weight::blocked) weight = {"Blocked", Tone::bad};
    if (remark.weight == Weight::left_out) weight = {"Not imported", Tone::bad};
    remarks.add({weight, (remark.account.empty() ? "" : remark.account + ": ") + remark.text});
    restrictions.insert(remark.restrictions.begin(), remark.restrictions.end());
  }
  if (!remarks.empty()) say("");
  remarks.print();
  if (!restrictions.empty()) {
    say("");
    say(fmt::format(
        "To let blocked accounts call without those restrictions, repeat with: --ignore {}",
        fmt::join(restrictions, " --ignore ")));
  }
  if (is_dry_run) note("This was a dry run: nothing has changed.");
}

Exit run_import(const Arguments& given) {
  const Config config = without_presets(*config_given(given));
  const std::string source = given.has("from") ? given.text("from") : config.database_url;
  if (source.empty()) throw Failure{Exit::bad_usage, "Name LiteLLM's database with --from"};
  const std::vector<std::string> ignored = given.list("ignore");
  const Time now = SystemClock{}.now();
  const Incoming incoming =
      translate_litellm(read_litellm_tables(source), {ignored.begin(), ignored.end()}, now);
  const bool is_dry_run = given.has("dry-run");
  const std::string directory = given.text("data-dir");
  const ImportReport report =
      (is_dry_run ? rehearse_import : run_for_real)(incoming, config, directory, now);
  if (!print_json(given, import_json(report, is_dry_run))) print_import(report, is_dry_run);
  const auto is_a_note = [](const ImportRemark& remark) { return remark.weight == Weight::note; };
  return std::ranges::all_of(report.remarks, is_a_note) ? Exit::done : Exit::failed;
}

}  // namespace

Command import_command() {
  using enum Option::Kind;
  Command litellm{
      .name = "litellm",
      .summary = "Copy keys, users, teams, customers, budgets and spend from LiteLLM's database",
      .footer =
          "A repeat applies what has changed in LiteLLM since. An account with a restriction that\n"
          "weir cannot enforce is imported blocked, and the command then exits with 1.",
      .options = data_options(
          {{"--from", "The URL of LiteLLM's database, which is only read; database_url by default"},
           {"--dry-run", "Report what would happen, and change nothing", flag},
           {"--ignore", "A restriction to do without, by the name in the report", list}}),
      .run = run_import};
  return {.name = "import",
          .summary = "Take over another gateway's accounts",
          .subcommands = {std::move(litellm)}};
}

}  // namespace weir::cli
