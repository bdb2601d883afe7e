#pragma once

#include <vector>

#include "core/protocol.h"
#include "protocols/json_tree.h"
#include "protocols/speaker.h"

namespace weir {

// A message, or an item of a Responses input, by what it means for cutting a conversation.
struct Item {
  const Json* json = nullptr;
  Speaker role = Speaker::reply;
  bool thinks = false;  // It is reasoning, or starts with it.
};

// A place where a conversation may resume once what came before is dropped.
struct Cut {
  std::size_t index = 0;  // The first item kept.
  // Within a turn, the items that open the turn stay too. Between turns this range is empty.
  std::size_t opening_begin = 0;
  std::size_t opening_end = 0;
  bool starts_turn = true;
};

std::vector<Item> items_of(const Json& messages);

// In order, starting with the one that drops nothing. None parts a tool call from its result or
// its reasoning.
std::vector<Cut> cuts_of(const std::vector<Item>& items, Protocol protocol);

}  // namespace weir
