#include "protocols/response.h"

#include <tuple>

#include "core/json.h"
#include "core/text.h"
#include "fuzz.h"
#include "protocols/padded_text.h"

namespace weir::fuzz {
namespace {

using Part = Response::Part;

void require_chargeable(const TokenUsage& usage) {
  require(std::min({usage.cached, usage.cache_write_hour, usage.audio_input, usage.reasoning,
                    usage.audio_output, usage.searches}) >= 0);
  require(usage.cache_write_hour <= usage.cache_write);
  require(usage.cached + usage.cache_write + usage.audio_input <= usage.input);
  require(usage.reasoning + usage.audio_output <= usage.output);
  require(usage.input + usage.output <= kAmountMax);
}

void require_chargeable(const Response& response, std::string_view input) {
  if (response.usage()) require_chargeable(*response.usage());
  TokenUsage sum;
  for (const Response::SideUsage& iteration : response.iterations()) {
    require_chargeable(iteration.usage);
    sum += iteration.usage;
  }
  require(response.iterations().empty() || response.usage() == sum);
  require(response.count_output() >= 0 && response.count_output() <= std::ssize(input));
  // These go into the ledger, and PostgreSQL takes only UTF-8.
  require(valid_utf8(response.id()) == response.id(), response.id());
  require(valid_utf8(response.service_tier()) == response.service_tier());
}

// An event that weir writes in place of the provider's.
void require_one_event(std::string_view text) {
  http::SseReader reader;
  reader.feed(text);
  const std::optional<http::SseEvent> event = reader.next();
  require(event && event->raw == text && parse_json(event->data), text);
}

auto charge_of_stream(Protocol protocol, std::string_view input,
                      const std::vector<std::string_view>& pieces) {
  const std::unique_ptr<Response> response = Response::make(protocol, Vocabulary::o200k);
  http::SseReader reader;
  Part part = Part::content;
  const auto is_over = [&] { return part == Part::end || part == Part::error; };
  for (auto piece = pieces.begin(); piece != pieces.end() && !is_over(); ++piece) {
    const ExactCopy bytes{*piece};
    reader.feed(bytes.view());
    for (std::optional<http::SseEvent> event; !is_over() && (event = reader.next());) {
      part = response->read_event(*event);
    }
  }
  require_chargeable(*response, input);
  if (!response->restated_error().empty()) require_one_event(response->restated_error());
  return std::tuple{response->usage(), response->usage_is_current(), response->count_output(),
                    response->count_searches(), is_over()};
}

}  // namespace

// The input is a provider's reply, taken both as a whole one and as a stream.
void fuzz_response(std::string_view input) {
  const PaddedText body{input};
  for (const Protocol protocol : kProtocols) {
    const std::unique_ptr<Response> whole = Response::make(protocol, Vocabulary::o200k);
    whole->read_whole(body.view());
    require_chargeable(*whole, input);
    if (protocol == Protocol::embeddings || input.ends_with('\r')) continue;
    require(charge_of_stream(protocol, input, {input}) ==
            charge_of_stream(protocol, input, pieces_of(input)));
  }
}

}  // namespace weir::fuzz
