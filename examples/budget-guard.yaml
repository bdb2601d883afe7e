model_list:
  - model_name: "*"
    litellm_params: { model: "openai/*", api_key: os.environ/OPENAI_API_KEY }
  - model_name: "claude-*"
    litellm_params: { model: "anthropic/claude-*", api_key: os.environ/ANTHROPIC_API_KEY }
limits:
  - { unit: usd, per: day, limit: 20 }
  - { unit: usd, per: month, limit: 200 }
alerts:
  warn_at: [80]
  webhooks: [{ url: os.environ/SLACK_WEBHOOK_URL, format: slack }]
