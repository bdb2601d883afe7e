#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>
#include <utility>

#include "tokens/listing.h"

namespace weir::pricing {
namespace {

namespace json = boost::json;

// Unwinds the descent below; read_providers turns it into an Error.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A JSON value that can say where in the file it is.
class Node {
 public:
  Node(const json::value& value, std::string path) : value_{&value}, path_{std::move(path)} {}

  [[noreturn]] void fail(std::string_view problem) const {
    throw Malformed{fmt::format("{} {}", path_, problem)};
  }

  [[nodiscard]] const json::value& value() const { return *value_; }
  [[nodiscard]] Node renamed(std::string path) const { return {*value_, std::move(path)}; }

  [[nodiscard]] const json::object& object() const {
    if (!value_->is_object()) fail("must be an object");
    return value_->get_object();
  }

  [[nodiscard]] std::optional<Node> find(std::string_view key) const {
    const json::value* found = object().if_contains(key);
    if (found == nullptr || found->is_null()) return std::nullopt;
    return Node{*found, fmt::format("{}.{}", path_, key)};
  }

  [[nodiscard]] Node at(std::string_view key) const {
    auto found = find(key);
    if (!found) fail(fmt::format("needs \"{}\"", key));
    return *std::move(found);
  }

  [[nodiscard]] std::vector<Node> items() const {
    if (!value_->is_array()) fail("must be an array");
    std::vector<Node> items;
    for (const json::value& item : value_->get_array()) {
      items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()));
    }
    return items;
  }

  [[nodiscard]] std::vector<Node> items_if_any(std::string_view key) const {
    const auto found = find(key);
    return found ? found->items() : std::vector<Node>{};
  }

  [[nodiscard]] std::string text() const {
    if (!value_->is_string()) fail("must be a string");
    return std::string{value_->get_string()};
  }

  [[nodiscard]] std::int64_t count() const {
    if (!value_->is_int64() || value_->get_int64() < 0) fail("must be a whole number of tokens");
    return value_->get_int64();
  }

 private:
  const json::value* value_;
  std::string path_;
};

Attodollars read_amount(const Node& node, int scale) {
  if (!node.value().is_number()) node.fail("must be a number");
  const auto dollars = node.value().to_number<double>();
  // Fifteen digits undo the rounding to binary. A recurring fraction is cut at the scale.
  auto amount = parse_decimal(fmt::format("{:.15g}", dollars), scale);
  if (!amount) {
    amount = parse_decimal(fmt::format("{:.{}f}", dollars, scale), scale);
  }
  if (!amount) node.fail("must be from 0 to 9 dollars for each token or search");
  return *amount;
}

Steps read_steps(const Node& node, int scale) {
  if (!node.value().is_object()) return {{kBase, read_amount(node, scale)}};
  Steps steps{{kBase, read_amount(node.at("base"), scale)}};
  for (const Node& step : node.at("tiers").items()) {
    steps[step.at("start").count()] = read_amount(step.at("price"), scale);
  }
  return steps;
}

Rates read_rates(const Node& prices) {
  Rates rates;
  for (const auto& names : kClasses) {
    const auto price = prices.find(names.in_list);
    if (price) rates[names.id] = read_steps(*price, names.scale);
  }
  return rates;
}

Micros read_time_of_day(const Node& node) {
  const auto time = parse_time("2000-01-01T" + node.text());
  if (!time) node.fail("must be a time such as \"16:30:00Z\"");
  return time->time_since_epoch() % std::chrono::days{1};
}

Offer read_offer(const Node& node) {
  Offer offer{.rates = read_rates(node.at("prices"))};
  const auto constraint = node.find("constraint");
  if (!constraint) return offer;
  // A condition that was ignored would apply the price at the wrong times.
  const std::size_t conditions = constraint->object().size() - constraint->object().count("type");
  if (const auto date = constraint->find("start_date"); date && conditions == 1) {
    const auto from = parse_time(date->text());
    if (!from) date->fail("must be a date such as \"2027-01-31\"");
    offer.from = std::chrono::floor<std::chrono::days>(*from);
  } else if (const auto opens = constraint->find("start_time"); opens && conditions == 2) {
    offer.opens = read_time_of_day(*opens);
    offer.closes = read_time_of_day(constraint->at("end_time"));
  } else {
    constraint->fail("must hold only start_date, or only start_time and end_time");
  }
  return offer;
}

NameMatch read_match(const Node& node) {
  using enum NameMatch::Kind;
  for (const auto& [key, kind] : {std::pair{"or", any}, {"and", all}}) {
    const auto parts = node.find(key);
    if (!parts) continue;
    NameMatch match{.kind = kind};
    for (const Node& part : parts->items()) match.parts.push_back(read_match(part));
    return match;
  }
  for (const auto& [key, kind] : {std::pair{"equals", equals},
                                  {"starts_with", starts_with},
                                  {"ends_with", ends_with},
                                  {"contains", contains}}) {
    if (const auto text = node.find(key)) return {kind, absl::AsciiStrToLower(text->text())};
  }
  const auto pattern = node.find("regex");
  if (!pattern) node.fail("needs one of equals, starts_with, ends_with, contains, regex, or, and");
  auto compiled = Regex::compile(pattern->text());
  if (!compiled) pattern->fail("is not a valid regular expression");
  return {.kind = regex, .regex = std::move(compiled)};
}

// The list gives no prices both for free models and for some whose price it does not know.
bool is_known_free(std::string_view id) {
  return id.ends_with(":free") || id.starts_with("gemma-") || id == "moderation";
}

void fill_in_zeros(Rates& rates, std::string_view id) {
  if (is_known_free(id)) rates[kInput].try_emplace(kBase, 0);
  // Embedding models have a price for input alone.
  if (!rates[kInput].empty()) rates[kOutput].try_emplace(kBase, 0);
}

std::vector<Offer> read_standard(const Node& prices) {
  if (!prices.value().is_array()) return {Offer{.rates = read_rates(prices)}};
  std::vector<Offer> offers;
  for (const Node& item : prices.items()) offers.push_back(read_offer(item));
  if (offers.empty()) prices.fail("must not be an empty array");
  return offers;
}

ListedModel read_model(const Node& item, std::string_view provider) {
  const std::string id = item.at("id").text();
  const Node node = item.renamed(fmt::format("{}/{}", provider, id));
  ListedModel model{.match = read_match(node.at("match")), .surcharges = surcharges_of(id)};
  if (const auto context = node.find("context_window")) model.context_tokens = context->count();
  model.standard = read_standard(node.at("prices"));
  for (Offer& offer : model.standard) fill_in_zeros(offer.rates, id);
  for (const Node& variant : node.items_if_any("price_variants")) {
    // The other conditions, such as batch processing, hold for no call that weir relays.
    const Node when = variant.at("when");
    const auto tier = when.find("service_tier");
    if (!tier || when.object().size() != 1) continue;
    model.variants.push_back(read_offer(variant));
    model.variants.back().tier = tier->text();
  }
  return model;
}

ListedProvider read_provider(const Node& item) {
  ListedProvider provider{.id = item.at("id").text()};
  const Node node = item.renamed(provider.id);
  for (const Node& fallback : node.items_if_any("fallback_model_providers")) {
    provider.fallbacks.push_back(fallback.text());
  }
  for (const Node& model : node.at("models").items()) {
    provider.models.push_back(read_model(model, provider.id));
  }
  return provider;
}

json::value read_json(std::string_view text) {
  json::stream_parser parser;
  json::error_code error;
  const std::size_t used = parser.write(text, error);
  if (!error) parser.finish(error);
  if (!error) return parser.release();
  throw Malformed{fmt::format("not valid JSON at line {}: {}",
                              std::ranges::count(text.substr(0, used), '\n') + 1, error.message())};
}

}  // namespace

Result<std::vector<ListedProvider>> read_providers(std::string_view json) {
  try {
    const json::value root = read_json(json);
    std::vector<ListedProvider> providers;
    for (const Node& item : Node{root, "providers"}.items()) {
      providers.push_back(read_provider(item));
    }
    return providers;
  } catch (const Malformed& problem) {
    return Error{Cause::invalid_request, problem.what()};
  }
}

}  // namespace weir::pricing
