#include "core/controls.h"

namespace weir {

void Controls::overlay(const Controls& other) {
  if (other.default_output_tokens) default_output_tokens = other.default_output_tokens;
  if (other.max_output_tokens) max_output_tokens = other.max_output_tokens;
  if (other.max_context_tokens) max_context_tokens = other.max_context_tokens;
  if (other.prompt_caching) prompt_caching = other.prompt_caching;
  if (other.cached_token_permille) cached_token_permille = other.cached_token_permille;
}

}  // namespace weir
