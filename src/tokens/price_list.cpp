#include "tokens/price_list.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "tokens/listing.h"
#include "tokens/output_maxima.h"

namespace weir {

namespace embedded {
std::string_view prices();  // A line for each provider: its id, a space and its JSON.
}  // namespace embedded

namespace {

using namespace pricing;

// "gpt-4o-20240806" becomes "gpt-4o-2024-08-06".
std::string with_dashed_date(std::string name) {
  for (auto at = name.find("-20"); at != std::string::npos; at = name.find("-20", at + 1)) {
    const auto end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    const bool ends_word = end == name.size() || name[end] == '-' || name[end] == ':';
    if (end - at == 9 && ends_word) return name.insert(at + 7, "-").insert(at + 5, "-");
  }
  return name;
}

const ListedModel* find_own(const ListedProvider* provider, std::string_view name) {
  if (provider == nullptr) return nullptr;
  const auto found = std::ranges::find_if(
      provider->models, [name](const ListedModel& model) { return model.match.matches(name); });
  return found == provider->models.end() ? nullptr : &*found;
}

ModelFacts facts_of(const ListedModel& model, bool with_tiers) {
  return {make_tariff(schedule_for(model, with_tiers)), model.context_tokens};
}

// Looks models up as genai-prices does.
class Catalogue : public PriceList {
 public:
  [[nodiscard]] ModelFacts find(std::string_view provider, std::string_view model) const final {
    const std::string name = absl::AsciiStrToLower(std::string{model});
    auto facts = find_listed(provider, name);
    if (!facts) facts = find_listed(provider, with_dashed_date(name));
    if (!facts) facts = unlisted(provider, name);
    facts->max_output_tokens = max_output_tokens(name);
    return *facts;
  }

 private:
  [[nodiscard]] virtual const ListedProvider* find_provider(std::string_view id) const = 0;
  [[nodiscard]] virtual ModelFacts unlisted(std::string_view provider,
                                            std::string_view name) const = 0;

  [[nodiscard]] std::optional<ModelFacts> find_listed(std::string_view id,
                                                      std::string_view name) const {
    const ListedProvider* provider = find_provider(id);
    if (provider == nullptr) return std::nullopt;
    if (const auto* model = find_own(provider, name)) return facts_of(*model, true);
    for (const std::string& fallback : provider->fallbacks) {
      // Service tiers are the maker's own offer, which a reseller does not inherit.
      if (const auto* model = find_own(find_provider(fallback), name)) {
        return facts_of(*model, false);
      }
    }
    return std::nullopt;
  }
};

// Parses a provider when it is first asked for.
class BuiltInList final : public Catalogue {
 public:
  BuiltInList() {
    for (std::string_view rest = embedded::prices(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      const auto space = line.find(' ');
      entries_[line.substr(0, space)].json = line.substr(space + 1);
      rest.remove_prefix(line.size() + 1);
    }
  }

 private:
  struct Entry {
    std::string_view json;
    mutable std::once_flag parsed;
    mutable ListedProvider provider;
  };

  [[nodiscard]] const ListedProvider* find_provider(std::string_view id) const override {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return nullptr;
    const Entry& entry = found->second;
    std::call_once(entry.parsed, [&entry] {
      auto providers = read_providers("[" + std::string{entry.json} + "]");
      entry.provider = std::move(providers.value().front());
    });
    return &entry.provider;
  }

  [[nodiscard]] ModelFacts unlisted(std::string_view /*provider*/,
                                    std::string_view /*name*/) const override {
    return {};
  }

  std::map<std::string_view, Entry> entries_;
};

class FileList final : public Catalogue {
 public:
  explicit FileList(std::vector<ListedProvider> providers) : providers_{std::move(providers)} {}

 private:
  [[nodiscard]] const ListedProvider* find_provider(std::string_view id) const override {
    const auto found = std::ranges::find(providers_, id, &ListedProvider::id);
    return found == providers_.end() ? nullptr : &*found;
  }

  [[nodiscard]] ModelFacts unlisted(std::string_view provider,
                                    std::string_view name) const override {
    return built_in()->find(provider, name);
  }

  std::vector<ListedProvider> providers_;
};

}  // namespace

std::shared_ptr<const PriceList> PriceList::built_in() {
  static const auto list = std::make_shared<const BuiltInList>();
  return list;
}

Result<std::shared_ptr<const PriceList>> PriceList::parse(std::string_view json) {
  auto providers = read_providers(json);
  if (!providers) return providers.error();
  return std::shared_ptr<const PriceList>{std::make_shared<FileList>(std::move(*providers))};
}

}  // namespace weir
