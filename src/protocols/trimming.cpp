#include "protocols/trimming.h"

#include <algorithm>
#include <numeric>

#include "protocols/cuts.h"
#include "protocols/request_fields.h"

namespace weir {
namespace {

constexpr std::string_view kBindingBeta = "thinking-binding-controls-2026-08-01";

// The tokens that a cut leaves of a conversation.
class Sizes {
 public:
  Sizes(const Request& request, const std::vector<std::int64_t>& part_tokens,
        const std::vector<Item>& items)
      : fixed_{part_tokens.back()} {
    const auto& parts = request.layout.parts;
    auto item = items.begin();
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (parts[index].kind != PromptPart::Kind::message) {
        fixed_ += part_tokens[index];
        continue;
      }
      const bool stays = (item++)->role == Speaker::instruction;
      instructions_.push_back(instructions_.back() + (stays ? part_tokens[index] : 0));
      others_.push_back(others_.back() + (stays ? 0 : part_tokens[index]));
    }
  }

  // Of the first `length` items.
  [[nodiscard]] std::int64_t floor(std::size_t length) const {
    return fixed_ + instructions_[length];
  }
  [[nodiscard]] std::int64_t left_by(const Cut& cut, std::size_t length) const {
    return floor(length) + others_[length] - dropped_by(cut);
  }
  [[nodiscard]] std::int64_t dropped_by(const Cut& cut) const {
    return others_[cut.index] - (others_[cut.opening_end] - others_[cut.opening_begin]);
  }

 private:
  std::int64_t fixed_;
  std::vector<std::int64_t> instructions_{0};  // Running totals.
  std::vector<std::int64_t> others_{0};
};

// Replays the conversation's growth. Each time that it outgrows the budget, the cut moves on until
// half of the room is free again. So a later turn finds the same cut with nothing stored, and the
// provider's cache of what is kept goes on hitting.
const Cut& choose_cut(const std::vector<Cut>& cuts, const Sizes& sizes, std::size_t item_count,
                      std::int64_t budget) {
  std::size_t chosen = 0;
  std::size_t last = 0;  // The last cut that the conversation has reached, and the last turn's.
  std::size_t last_turn = 0;
  for (std::size_t length = 1; length <= item_count; ++length) {
    if (last + 1 < cuts.size() && cuts[last + 1].index < length) ++last;
    if (cuts[last].starts_turn) last_turn = last;
    const auto left = [&] { return sizes.left_by(cuts[chosen], length); };
    if (left() <= budget) continue;

    const std::int64_t target = std::min(std::midpoint(sizes.floor(length), budget), budget);
    while (chosen < last_turn && (left() > target || !cuts[chosen].starts_turn)) ++chosen;
    if (left() <= budget) continue;
    while (chosen < last && left() > target) ++chosen;
  }
  return cuts[chosen];
}

std::vector<const Item*> kept_by(const Cut& cut, const std::vector<Item>& items) {
  std::vector<const Item*> kept;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const bool opens_turn = index >= cut.opening_begin && index < cut.opening_end;
    if (index >= cut.index || opens_turn || items[index].role == Speaker::instruction) {
      kept.push_back(&items[index]);
    }
  }
  return kept;
}

// Anthropic has a system message follow a user's, so those left at the front move behind it.
void put_user_first(std::vector<const Item*>& kept) {
  const auto first_user = std::ranges::find(kept, Speaker::user, &Item::role);
  const auto first_reply = std::ranges::find(first_user, kept.end(), Speaker::reply, &Item::role);
  std::stable_partition(kept.begin(), first_reply,
                        [](const Item* item) { return item->role == Speaker::user; });
}

void splice_kept(const std::vector<Item>& items, std::vector<const Item*> kept, Splices& splices) {
  const auto end_of = [](const Item& item) { return item.json->raw().end(); };
  const std::string_view comma{end_of(items[0]), items[1].json->raw().begin()};
  // The items that stay at the end are not touched.
  std::size_t tail = items.size();
  while (!kept.empty() && kept.back() == &items[tail - 1]) {
    kept.pop_back();
    --tail;
  }
  const char* const end =
      tail < items.size() ? items[tail].json->raw().begin() : end_of(items.back());
  const std::string_view head{items[0].json->raw().begin(), end};
  for (const Item* item : kept) {
    splices.replace(head.substr(0, 0), item->json->raw());
    if (item != kept.back() || tail < items.size()) splices.replace(head.substr(0, 0), comma);
  }
  splices.replace(head, {});
}

// Such a model refuses a thinking block once what came before it has changed, unless it is told to
// leave the block out. True if it now is.
bool unbind_thinking(const Json& body, Splices& splices) {
  const Json& thinking = body["thinking"];
  const std::string binding = R"({"prefix_mismatch_behavior":"drop_block"})";
  const std::string type = thinking["type"].text();
  if (!thinking.is_set()) {
    splices.set_member(body, "thinking", R"({"type":"adaptive","block_binding":)" + binding + "}");
  } else if (type == "adaptive" || type == "enabled") {
    splices.set_member(thinking, "block_binding", binding);
  } else {
    return false;
  }
  return true;
}

// Its messages only add to a history that the provider holds, and may answer calls made there.
bool continues_stored(const Request& request) {
  return !request.previous_response_id.empty() || !request.conversation.empty();
}

}  // namespace

Trimmed trim(const Request& request, const ModelTraits& model, std::int64_t budget,
             Splices& splices) {
  const std::string_view field = format_of(request.protocol).messages_field;
  if (field.empty() || continues_stored(request) || bound_input(request, model) <= budget)
    return {};
  const std::vector<std::int64_t> part_tokens = count_parts(request, model);
  if (std::reduce(part_tokens.begin(), part_tokens.end()) <= budget) return {};

  const JsonTree body = JsonTree::of_checked(request.body);
  const std::vector<Item> items = items_of(body.root()[field]);
  if (items.size() < 2) return {};
  const Sizes sizes{request, part_tokens, items};
  const std::vector<Cut> cuts = cuts_of(items, request.protocol);
  const Cut& cut = choose_cut(cuts, sizes, items.size(), budget);
  std::vector<const Item*> kept = kept_by(cut, items);
  if (kept.size() == items.size()) return {};

  Trimmed trimmed{std::ssize(items) - std::ssize(kept), sizes.dropped_by(cut)};
  if (request.protocol == Protocol::messages) {
    put_user_first(kept);
    if (model.binds_thinking && std::ranges::any_of(kept, &Item::thinks) &&
        unbind_thinking(body.root(), splices)) {
      trimmed.anthropic_beta = kBindingBeta;
    }
  }
  splice_kept(items, std::move(kept), splices);
  return trimmed;
}

}  // namespace weir
