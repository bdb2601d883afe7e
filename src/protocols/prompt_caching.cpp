#include "protocols/prompt_caching.h"

#include <algorithm>

#include "core/crypto.h"
#include "protocols/memo.h"
#include "protocols/request_fields.h"

namespace weir {
namespace {

using Kind = PromptPart::Kind;

// Providers cache no less than 1,024 tokens. Asking for less costs nothing, so this errs low.
constexpr std::size_t kCachedBytesMin = 3 * std::size_t{1024};
constexpr std::chrono::seconds kCacheLifetime{300};
constexpr std::size_t kBlocksWatchedMax = 16;
constexpr std::size_t kKeyedBytesMax = 16'384;
constexpr std::string_view kMarker = R"({"type":"ephemeral"})";

constinit Memo last_seen{};  // In Unix seconds.

// The start of one key's prompt for one model.
class Prefix {
 public:
  Prefix(const Request& request, const RewriteRules& rules)
      : hash_{Fingerprint::of(request.model).then({static_cast<std::uint64_t>(rules.key)})},
        now_{static_cast<std::uint32_t>(rules.now.time_since_epoch() / std::chrono::seconds{1})} {}

  void extend(std::string_view raw) {
    hash_ = hash_.then(Fingerprint::of(raw));
    bytes_ += raw.size();
  }

  [[nodiscard]] bool is_cacheable() const { return bytes_ >= kCachedBytesMin; }

  // Notes this sighting, and tells whether a cache entry from the last one would still be there.
  bool is_repeated() {
    if (!is_cacheable()) return false;
    const std::optional<std::uint32_t> then = last_seen.find(hash_);
    last_seen.keep(hash_, now_);
    return then && std::chrono::seconds{std::int64_t{now_} - *then} <= kCacheLifetime;
  }

 private:
  Fingerprint hash_;
  std::size_t bytes_ = 0;
  std::uint32_t now_;
};

// In the order in which providers put them before the model.
std::vector<const PromptPart*> parts_in_order(const Request& request) {
  std::vector<const PromptPart*> parts;
  for (const Kind kind : {Kind::tools, Kind::system, Kind::message}) {
    for (const PromptPart& part : request.layout.parts) {
      if (part.kind == kind) parts.push_back(&part);
    }
  }
  return parts;
}

// The key names the shortest prefix that can be cached, so all calls that share it, on any node,
// reach the same cache.
bool add_key(const Request& request, const RewriteRules& rules, Splices& splices) {
  Prefix prefix{request, rules};
  std::string named = std::to_string(rules.key);
  for (const PromptPart* part : parts_in_order(request)) {
    prefix.extend(part->raw);
    named += part->raw.substr(0, kKeyedBytesMax);
    if (prefix.is_cacheable()) break;
  }
  const bool is_repeated = prefix.is_repeated();
  if (!prefix.is_cacheable() || !(is_repeated || request.layout.has_reply)) return false;
  const std::string key = "\"weir-" + to_hex(bytes_of(sha256(named)).substr(0, 16)) + '"';
  splices.set_member(JsonTree::of_checked(request.body).root(), "prompt_cache_key", key);
  return true;
}

// Anthropic refuses a marker on thinking, on empty text and on a tool that is loaded later.
bool takes_marker(const Json& block) {
  if (block.is_string()) return block.raw() != R"("")";
  const std::string type = block["type"].text();
  return block.is_object() && !block.empty() && !type.ends_with("thinking") && type != "fallback" &&
         type != "mcp_tool_listing" && block["text"].raw() != R"("")" &&
         !block["defer_loading"].is_true();
}

// Walks the blocks of a Messages prompt in the order that they are cached, and marks up to three.
class Markers {
 public:
  Markers(const Request& request, const RewriteRules& rules) : prefix_{request, rules} {}

  bool add(const Json& body, bool is_continuing, Splices& splices) {
    pass(body["tools"], false);
    if (!is_continuing) watch();
    pass(body["system"], !is_continuing);
    if (is_continuing) choose();  // Other conversations share the tools and the system prompt.
    const Json* before_last = nullptr;
    for (const Json& message : body["messages"]) {
      if (message["role"].text() == "system") continue;
      before_last = prefix_.is_cacheable() ? latest_ : nullptr;
      pass(message["content"], !is_continuing);
    }
    if (is_continuing) {
      // The first is for calls that differ only in their last message, the second for the next
      // turn.
      chosen_.push_back(before_last);
      choose();
    }
    chosen_.push_back(longest_repeated_);

    std::erase(chosen_, nullptr);
    chosen_.erase(std::unique(chosen_.begin(), chosen_.end()), chosen_.end());
    for (const Json* block : chosen_) mark(*block, splices);
    return !chosen_.empty();
  }

 private:
  void pass(const Json& content, bool watches) {
    const auto pass_block = [&](const Json& block) {
      prefix_.extend(block.raw());
      if (takes_marker(block) && (block.is_object() || &block == &content)) latest_ = &block;
      if (watches) watch();
    };
    if (content.is_string()) pass_block(content);
    if (!content.is_array()) return;
    for (const Json& block : content) pass_block(block);
  }

  void watch() {
    if (!prefix_.is_cacheable() || ++watched_ > kBlocksWatchedMax) return;
    if (prefix_.is_repeated()) longest_repeated_ = latest_;
  }

  void choose() {
    if (prefix_.is_cacheable()) chosen_.push_back(latest_);
  }

  static void mark(const Json& block, Splices& splices) {
    if (block.is_object()) return splices.set_member(block, "cache_control", kMarker);
    const std::string_view text = block.raw();
    splices.replace(text.substr(0, 0), R"([{"type":"text","text":)");
    splices.replace(text.substr(text.size()),
                    splices.keep("," + json_member("cache_control", kMarker) + "}]"));
  }

  Prefix prefix_;
  const Json* latest_ = nullptr;  // The last block passed that can take a marker.
  const Json* longest_repeated_ = nullptr;
  std::size_t watched_ = 0;
  std::vector<const Json*> chosen_;
};

}  // namespace

std::string_view add_caching(const Request& request, const RewriteRules& rules, Splices& splices) {
  if (request.layout.sets_caching || request.counts_only || request.body.size() < kCachedBytesMin ||
      format_of(request.protocol).messages_field.empty()) {
    return {};
  }
  if (request.protocol == Protocol::messages) {
    const JsonTree body = JsonTree::of_checked(request.body);
    // A reply at the very end is a prefill, which shows no earlier turn.
    const bool is_continuing =
        request.layout.has_reply &&
        std::ranges::count(request.layout.parts, Kind::message, &PromptPart::kind) > 2;
    return Markers{request, rules}.add(body.root(), is_continuing, splices) ? "markers" : "";
  }
  return rules.provider_takes_cache_key && add_key(request, rules, splices) ? "key" : "";
}

}  // namespace weir
