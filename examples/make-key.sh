#!/bin/sh
curl -sS --fail-with-body "${WEIR_URL:-http://127.0.0.1:4000}/key/generate" \
  -H "Authorization: Bearer $WEIR_MASTER_KEY" -H "Content-Type: application/json" -d '{
    "key_alias": "my-agent",
    "rpm_limit": 60,
    "default_output_tokens": 1000,
    "max_output_tokens": 8000,
    "max_context_tokens": 50000,
    "prompt_caching": true
  }'
