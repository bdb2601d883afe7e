#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "config/address.h"
#include "config/sections.h"
#include "core/crypto.h"
#include "limits/limit_json.h"

namespace weir::config {
namespace {

constexpr std::size_t kDeploymentsMax = 5000;

// As LiteLLM reads a name without a prefix.
std::string_view implied_provider(std::string_view model, bool has_own_address) {
  if (model == "demo" && !has_own_address) return "demo";
  return model.starts_with("claude-") && !has_own_address ? "anthropic" : "openai";
}

std::optional<Attodollars> read_price(const Setting& setting) {
  const auto dollars = setting.number(0, 1);
  if (!dollars) return std::nullopt;
  auto price = parse_decimal(setting.node().digits().value_or(""), kAttodollarScale);
  // A price that a program computed may end in noise: 1.5000000000000002e-07.
  if (!price) price = parse_decimal(fmt::format("{:.18f}", std::abs(*dollars)), kAttodollarScale);
  if (price == 0 && *dollars > 0) setting.error("must be 0 or at least 1e-18");
  return price;
}

// Reads one entry of model_list.
class EntryReader {
 public:
  EntryReader(const Setting& entry, const Draft& draft)
      : draft_{draft},
        entry_{entry},
        params_{entry_["litellm_params"]},
        info_{entry_["model_info"]},
        deployment_{draft.defaults} {}

  // Empty if the entry cannot be served.
  std::optional<DeploymentConfig> read(const Unsupported& unsupported) {
    set_if_given(deployment_.model_name, entry_["model_name"].required_text());
    const std::string unknown_provider = read_model();
    if (!unknown_provider.empty()) return disable(unknown_provider);
    if (deployment_.provider != nullptr) read_access();
    read_protocols();
    read_call_defaults(params_, deployment_);
    read_limits();
    read_prices(info_);
    read_prices(params_);
    read_details();
    for (const Section* section : {&entry_, &params_, &info_}) unsupported.review(*section);
    if (!missing_.empty()) return disable(missing_);
    if (deployment_.provider == nullptr) return std::nullopt;
    return std::move(deployment_);
  }

 private:
  std::nullopt_t disable(std::string_view reason) const {
    entry_.setting().warning(fmt::format("({}) is disabled: {}", deployment_.model_name, reason));
    return std::nullopt;
  }

  // Text whose variable may be unset, which only disables this entry.
  std::string access_text(const Setting& setting) {
    if (setting.node().kind != Node::Kind::unset) return setting.text().value_or("");
    note_missing(fmt::format("{} {}", setting.node().key, setting.unset_problem()));
    return "";
  }

  std::string access_text_or(const Setting& setting, std::string_view variable) {
    return setting ? access_text(setting) : draft_.environment.get(variable);
  }

  void note_missing(std::string what) {
    if (missing_.empty()) missing_ = std::move(what);
  }

  // Returns what is wrong with the provider, if weir does not have it.
  std::string read_model() {
    const Setting setting = params_["model"];
    std::string provider = params_["custom_llm_provider"].text().value_or("");
    if (setting.node().kind == Node::Kind::unset) return "model " + setting.unset_problem();
    std::string model = setting.required_text().value_or("");
    if (model.empty()) return "";
    const std::size_t slash = model.find('/');
    if (provider.empty()) {
      provider = slash == std::string::npos
                     ? implied_provider(model, static_cast<bool>(params_["api_base"]))
                     : std::string_view{model}.substr(0, slash);
    }
    if (model.starts_with(provider + "/")) model.erase(0, provider.size() + 1);
    deployment_.provider = find_provider(provider);
    if (deployment_.provider == nullptr) {
      return fmt::format("the provider {} is not supported{}", provider,
                         suggest_name(provider, provider_names()));
    }
    if (model.empty()) setting.error("needs a model's name after the provider");
    if (model.find('*') != std::string::npos &&
        deployment_.model_name.find('*') == std::string::npos) {
      setting.error("has a *, so model_name needs one too");
    }
    deployment_.model = std::move(model);
    return "";
  }

  void read_access() {
    const Provider& provider = *deployment_.provider;
    read_address(provider);
    const Setting key = params_["api_key"];
    deployment_.api_key = access_text_or(key, provider.key_variable);
    deployment_.organization = access_text(params_["organization"]);
    deployment_.api_version =
        access_text_or(params_["api_version"], provider.name == "azure" ? "AZURE_API_VERSION" : "");
    if (!is_header_text(deployment_.api_key)) key.error(kNotHeaderText);
    if (!is_header_text(deployment_.organization)) params_["organization"].error(kNotHeaderText);
    const bool is_own_server =
        !provider.default_base.empty() && deployment_.api_base != provider.default_base;
    if (deployment_.api_key.empty() && provider.needs_key && !is_own_server) {
      note_missing(fmt::format("it needs api_key or {}", provider.key_variable));
    }
  }

  void read_address(const Provider& provider) {
    const Setting setting = params_["api_base"].or_else(params_["base_url"]);
    if (provider.name == "demo") return;
    std::string url = access_text_or(setting, provider.base_variable);
    if (url.empty() && !setting) url = provider.default_base;
    if (url.empty()) {
      note_missing(fmt::format("it needs api_base or {}", provider.base_variable));
    } else if (auto base = read_api_base(url)) {
      deployment_.api_base = std::move(*base);
    } else {
      setting.error(setting ? base.error().message
                            : fmt::format("({}) {}", provider.base_variable, base.error().message));
    }
  }

  void read_protocols() {
    const Setting declared = info_["protocols"].or_else(params_["protocols"]);
    if (!declared && deployment_.provider != nullptr) {
      deployment_.protocols = deployment_.provider->protocols;
    }
    if (info_["mode"].text() == "embedding" && !declared)
      deployment_.protocols = {Protocol::embeddings};
    for (const Setting& item : declared.items()) {
      const std::string name = item.required_text().value_or("chat");
      const auto* known = std::ranges::find(kProtocolNames, name);
      if (known == kProtocolNames.end()) {
        item.error("must be chat, completions, embeddings, responses or messages");
      } else {
        deployment_.protocols.add(static_cast<Protocol>(known - kProtocolNames.begin()));
      }
    }
  }

  // LiteLLM finds these at any of an entry's three levels.
  std::optional<std::int64_t> read_count(std::string_view name) {
    return params_[name].or_else(entry_[name]).or_else(info_[name]).whole(0, kAmountMax);
  }

  void read_limits() {
    const auto add = [this](Unit unit, std::optional<std::int64_t> count) {
      constexpr Period kMinute{Period::Kind::seconds, 60};
      if (count) deployment_.limits.push_back(Limit::make(unit, kMinute, *count));
    };
    const auto rpm = read_count("rpm");
    const auto tpm = read_count("tpm");
    add(Unit::requests, rpm);
    add(Unit::tokens, tpm);
    set_if_given(deployment_.weight, rpm ? rpm : tpm);  // As in LiteLLM, unless a weight is given.
    const auto parallel = read_count("max_parallel_requests");
    add(Unit::concurrent, parallel ? parallel : draft_.default_parallel_requests);
    const Period per = params_["budget_duration"].read(read_budget_duration).value_or(Period{});
    if (const auto budget = read_dollars(params_["max_budget"])) {
      deployment_.limits.push_back(Limit::make(Unit::usd, per, *budget));
    }
    deployment_.adapts_concurrency =
        params_["adaptive_concurrency"].flag().value_or(is_self_hosted(deployment_));
  }

  void read_prices(Section& section) {
    // The two usual ones are asked for even when absent, to be suggested for a misspelling.
    std::vector<std::string_view> names{"input_cost_per_token", "output_cost_per_token"};
    for (const Setting& member : section.unknown()) {
      const std::string& name = member.node().key;
      if (is_price_field(name) && name != names[0] && name != names[1]) names.emplace_back(name);
    }
    PriceOverrides highest;
    for (const std::string_view name : names) {
      const Setting setting = section[name];
      // LiteLLM prices a search by its context size, which a response does not name.
      const bool is_by_size = name.starts_with("search_") && !setting.node().children.empty();
      for (const Setting& each : is_by_size ? setting.members() : std::vector{setting}) {
        if (const auto price = read_price(each))
          highest[std::string{name}] = std::max(*price, highest[std::string{name}]);
      }
    }
    for (const Setting& factor : section["provider_specific_entry"].members()) {
      const std::string name = "provider_specific_entry." + factor.node().key;
      if (name != kFastFactorField && name != kUsOnlyFactorField) {
        factor.error("is not a known field; there are fast and us");
      } else if (const auto times = factor.number(0, 9)) {
        highest[name] = parse_decimal(fmt::format("{:.6f}", *times), kAttodollarScale).value_or(0);
      }
    }
    for (const auto& [name, price] : highest) deployment_.prices[name] = price;
  }

  void read_details() {
    constexpr std::int64_t kCountMax = 1'000'000'000;
    set_if_given(deployment_.weight, params_["weight"].number(0, kCountMax));
    set_if_given(deployment_.order, params_["order"].whole(0, kCountMax));
    read_attempt_settings(params_, deployment_);
    set_if_given(deployment_.id, info_["id"].text());
    set_if_given(deployment_.context_tokens, info_["max_input_tokens"].whole(1, kCountMax));
    set_if_given(deployment_.max_output_tokens,
                 info_["max_output_tokens"].or_else(info_["max_tokens"]).whole(1, kCountMax));
    std::string& base_model = deployment_.base_model;
    set_if_given(base_model, info_["base_model"].or_else(params_["base_model"]).text());
    const std::size_t slash = base_model.find('/');
    if (slash != std::string::npos && find_provider(base_model.substr(0, slash)) != nullptr) {
      base_model.erase(0, slash + 1);
    }
  }

  const Draft& draft_;
  Section entry_;
  Section params_;
  Section info_;
  DeploymentConfig deployment_;
  std::string missing_;  // The first thing that keeps the entry from being served.
};

// Leaves out the key and the position, so that rotating or reordering keeps an id.
std::string derive_id(const DeploymentConfig& deployment, const Config& config) {
  const std::string id =
      to_hex(bytes_of(sha256(fmt::format("{}\n{}/{}\n{}", deployment.model_name,
                                         deployment.provider->name, deployment.model,
                                         deployment.api_base))))
          .substr(0, 16);
  const auto twins = std::ranges::count_if(
      config.deployments, [&](const DeploymentConfig& other) { return other.id.starts_with(id); });
  return twins == 0 ? id : fmt::format("{}-{}", id, twins + 1);
}

}  // namespace

bool is_self_hosted(const DeploymentConfig& deployment) {
  constexpr std::array<std::string_view, 3> kOwnServers{"hosted_vllm", "ollama", "ollama_chat"};
  return deployment.api_base.starts_with("http://") ||
         (deployment.provider != nullptr &&
          std::ranges::count(kOwnServers, deployment.provider->name) > 0);
}

void add_deployment(DeploymentConfig deployment, Config& config) {
  if (deployment.provider->name == "demo") {
    deployment.protocols = {Protocol::chat};
    // A dollar and two a million tokens, so that money limits can be tried.
    constexpr Attodollars kMicrodollar = 1'000'000'000'000;
    deployment.prices.try_emplace("input_cost_per_token", kMicrodollar);
    deployment.prices.try_emplace("output_cost_per_token", 2 * kMicrodollar);
    if (deployment.max_output_tokens == 0) deployment.max_output_tokens = 4096;
  }
  resolve_calls(deployment);
  if (deployment.discover) deployment.adapts_concurrency = is_self_hosted(deployment);
  if (deployment.id.empty()) deployment.id = derive_id(deployment, config);
  config.deployments.push_back(std::move(deployment));
}

void read_model_list(const Setting& list, const Unsupported& unsupported, Draft& draft) {
  if (list.node().children.size() > kDeploymentsMax) {
    list.error(fmt::format("must have at most {} entries", kDeploymentsMax));
    return;
  }
  const std::vector<DeploymentConfig>& added = draft.config.deployments;
  for (const Setting& entry : list.items()) {
    if (!entry.is_mapping()) continue;
    auto deployment = EntryReader{entry, draft}.read(unsupported);
    if (!deployment) continue;
    if (std::ranges::find(added, deployment->id, &DeploymentConfig::id) != added.end()) {
      entry.member("model_info").member("id").error("is already the id of another entry");
    }
    add_deployment(std::move(*deployment), draft.config);
  }
}

}  // namespace weir::config
