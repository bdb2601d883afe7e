#include "protocols/cuts.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace weir {
namespace {

Item classify(const Json& message) {
  const std::string type = message["type"].text();
  Item item{.json = &message, .role = speaker_of(message, message["role"].text(), type)};
  if (item.role == Speaker::reply) {
    item.thinks =
        type == "reasoning" || message["content"].front()["type"].text().ends_with("thinking");
  }
  return item;
}

// Follows the ids by which a result names its call. Some servers use an id again in each turn, so
// a result belongs to the latest call that had it.
class Links {
 public:
  // The earliest item that this one cannot do without.
  std::size_t add(const Item& item, std::size_t index) {
    index_ = earliest_ = index;
    if (item.role == Speaker::user) turn_ = index;
    const Json& message = *item.json;
    if (item.role == Speaker::result) {
      need(message[message["type"].text() == "local_shell_call_output" ? "id" : "call_id"]);
    } else {
      offer(message["id"]);
      offer(message["call_id"]);
    }
    need(message["tool_call_id"]);
    need(message["approval_request_id"]);
    need(message["caller"]["caller_id"]);
    for (const Json& call : message["tool_calls"]) offer(call["id"]);
    for (const Json& block : message["content"]) {
      offer(block["id"]);
      need(block["tool_use_id"]);
      need(block["caller"]["tool_id"]);
    }
    return earliest_;
  }

 private:
  void offer(const Json& id) {
    if (id.is_string()) calls_[id.text()] = index_;
  }

  // A call that does not show, as behind an item reference, may be anywhere in the turn.
  void need(const Json& id) {
    if (!id.is_string()) return;
    const auto call = calls_.find(id.text());
    earliest_ = std::min(earliest_, call == calls_.end() ? turn_ : call->second);
  }

  std::unordered_map<std::string, std::size_t> calls_;
  std::size_t turn_ = 0;
  std::size_t index_ = 0;
  std::size_t earliest_ = 0;
};

// For each item, whether it or a later one needs an item before it.
std::vector<bool> find_ties(const std::vector<Item>& items) {
  Links links;
  std::vector<std::size_t> needs;
  needs.reserve(items.size());
  for (const Item& item : items) needs.push_back(links.add(item, needs.size()));
  std::vector<bool> is_tied(items.size());
  std::size_t earliest = items.size();
  for (std::size_t index = items.size(); index-- > 0;) {
    earliest = std::min(earliest, needs[index]);
    is_tied[index] = earliest < index;
  }
  return is_tied;
}

}  // namespace

std::vector<Item> items_of(const Json& messages) {
  std::vector<Item> items;
  for (const Json& message : messages) items.push_back(classify(message));
  return items;
}

std::vector<Cut> cuts_of(const std::vector<Item>& items, Protocol protocol) {
  const std::vector<bool> is_tied = find_ties(items);
  std::vector<Cut> cuts{{}};
  Cut within_turn{.starts_turn = false};
  Speaker previous = Speaker::reply;
  int steps = 0;  // Each is a reply and the results of its calls.
  bool step_thinks = false;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Item& item = items[index];
    if (item.role == Speaker::instruction) continue;
    const bool follows_reply = std::exchange(previous, item.role) == Speaker::reply;
    if (is_tied[index]) {
      step_thinks |= item.thinks && protocol == Protocol::responses;
    } else if (item.role == Speaker::user) {
      if (index > 0) cuts.push_back({.index = index});
      within_turn = {.opening_begin = index, .opening_end = index + 1, .starts_turn = false};
      steps = 0;
      step_thinks = false;
    } else if (item.role == Speaker::reply) {
      // One reasoning item may stand behind calls whose results lie between them.
      const bool shares_reasoning = protocol == Protocol::responses && step_thinks && !item.thinks;
      if (follows_reply || shares_reasoning) {
        step_thinks |= item.thinks && protocol == Protocol::responses;
        continue;
      }
      // Anthropic wants a turn to start with its thinking, which later steps may not repeat.
      if (++steps == 2 && step_thinks && protocol == Protocol::messages) {
        within_turn.opening_end = index;
      }
      step_thinks = item.thinks;
      within_turn.index = index;
      if (index > within_turn.opening_end) cuts.push_back(within_turn);
    }
  }
  return cuts;
}

}  // namespace weir
