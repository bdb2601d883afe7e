# weir's config, in LiteLLM's format. `weir check FILE` lists its problems, and SIGHUP
# (`systemctl reload weir`) applies a change. See /usr/share/doc/weir/docs/configuration.md.
model_list:
  # Built in: it answers without a provider.
  - model_name: demo
    litellm_params: { model: demo/demo }
  # - model_name: production-chat
  #   litellm_params: {model: openai/gpt-4o-mini, api_key: os.environ/OPENAI_API_KEY}
# For the whole gateway.
# limits:
#   - {unit: usd, per: day, limit: 500}

plans:
  standard:
    limits:
      - { unit: requests, per: minute, limit: 60 }
      - { unit: tokens, per: minute, limit: 100000 }
      - { unit: usd, per: month, limit: 100 }

# default_plans: {key: standard}
