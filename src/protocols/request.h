#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/result.h"
#include "tokens/tokenizer.h"

namespace weir {

// How one model turns a request into tokens. Made once for each model.
struct ModelTraits {
  VocabularyChoice vocabulary;

  // By the provider's name for the model.
  static ModelTraits of(std::string_view model);
};

// What weir needs to know of a model call's body. Views point into that body.
struct Request {
  Protocol protocol = Protocol::chat;
  std::string_view body;
  std::string model;
  // Models that the body could have the provider run besides: fallbacks, an advisor.
  std::vector<std::string> other_models;
  bool stream = false;
  bool wants_usage = false;  // Whether the caller is to see a chunk that only reports usage.
  std::int64_t choices = 1;  // How many outputs the cap applies to, each; 0 for embeddings.
  std::int64_t cap_min = 1;  // The protocol's minimum, or just above the thinking budget.
  std::string customer;
  std::string session;  // If the body names one.

  // What moves the price.
  std::string service_tier;
  bool has_audio = false;
  bool fast = false;               // Anthropic's speed.
  bool us_only = false;            // Anthropic's inference_geo.
  bool caches_for_hour = false;    // A cache marker has a ttl of an hour.
  std::int64_t searches_max = 0;   // Hosted searches that it allows, as far as it shows.

  // Of the Responses protocol.
  std::string previous_response_id;
  std::string conversation;
  std::vector<std::string> item_references;  // Stored items that the input names by id.
  bool background = false;
  bool store = false;

  // The largest cap, unless the only ones given are ones that a server may ignore.
  [[nodiscard]] std::optional<std::int64_t> cap() const;
};

// Checks the whole body, and refuses one that two parsers could read differently.
// http::kBodyPadding readable bytes must follow it. `counts_only` is for the routes that count
// tokens, whose bodies need no cap.
Result<Request> read_request(Protocol protocol, std::string_view body, bool counts_only = false);

// Never below the input's tokens as far as the body shows them, and found without counting text.
std::int64_t bound_input(const Request& request, const ModelTraits& model);

// The input's tokens. Long messages are remembered by hash, so a conversation's earlier turns are
// counted once. Thread-safe.
std::int64_t count_input(const Request& request, const ModelTraits& model);
// The same, unless that means counting more than this many bytes of text not seen before.
std::optional<std::int64_t> count_input_within(const Request& request, const ModelTraits& model,
                                               std::size_t new_bytes_max);

}  // namespace weir
