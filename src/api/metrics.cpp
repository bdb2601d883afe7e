#include "api/metrics.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "api/exposition.h"
#include "protocols/errors.h"
#include "routing/moment.h"

namespace weir::api {
namespace {

constexpr double kMicrosPerSecond = 1e6;
constexpr std::array kPriorities{Priority::low, Priority::normal, Priority::critical};

std::string_view otel_provider(std::string_view name) {
  if (name == "azure") return "azure.ai.openai";
  if (name == "gemini") return "gcp.gemini";
  if (name == "mistral") return "mistral_ai";
  return name == "xai" ? "x_ai" : name;
}

std::string_view otel_operation(Protocol protocol) {
  if (protocol == Protocol::completions) return "text_completion";
  return protocol == Protocol::embeddings ? "embeddings" : "chat";
}

// A deployment, or the metering API. A wildcard stands for all the models that it matches.
struct Source {
  Labels own;
  Labels otel;

  Source() : own{{"model", "metered"}, {"deployment", "metered"}}, otel{own} {}
  explicit Source(const DeploymentConfig& deployment)
      : own{{"model", deployment.model_name}, {"deployment", deployment.id}},
        otel{with(with(own, "gen_ai_provider_name", otel_provider(deployment.provider->name)),
                  "gen_ai_request_model", deployment.model)} {}

  [[nodiscard]] Labels in(Protocol protocol) const {
    return with(with(otel, "gen_ai_operation_name", otel_operation(protocol)), "protocol",
                name_of(protocol));
  }
};

void add_timings(Exposition& out, const Labels& labels, const ServedCalls& calls) {
  for (const CallEnd end : kCallEnds) {
    out.add({"gen_ai_server_request_duration_seconds", "From a call's arrival to its end."},
            end == CallEnd::success ? labels : with(labels, "error_type", name_of(end)),
            calls.duration(end), kMicrosPerSecond);
  }
  out.add({"gen_ai_server_time_to_first_token_seconds",
           "From a streamed call's arrival to the provider's first event."},
          labels, calls.first_token, kMicrosPerSecond);
}

void add_calls(Exposition& out, const Source& source,
               const std::array<ServedCalls, kProtocols.size()>& by_protocol) {
  ServedCalls all;
  for (const Protocol protocol : kProtocols) {
    const ServedCalls& calls = by_protocol.at(static_cast<std::size_t>(protocol));
    add_timings(out, source.in(protocol), calls);
    all += calls;
  }
  for (const CallEnd end : kCallEnds) {
    out.add({"weir_requests_total", "Calls that went to a provider, by their last deployment."},
            with(source.own, "outcome", name_of(end)), all.duration(end).count());
  }
  for (const Trouble trouble : kFaults) {
    out.add({"weir_failed_attempts_total", "Attempts that failed, whether or not a retry served."},
            with(source.own, "trouble", name_of(trouble)),
            all.troubles.at(static_cast<std::size_t>(trouble)));
  }
}

void add_charges(Exposition& out, const Source& source, const Takings::OfCalls& taken) {
  const TokenUsage& usage = taken.usage;
  for (const auto& [type, count] : {std::pair{"input", usage.input}, {"output", usage.output}}) {
    out.add({"weir_tokens_total", "Tokens charged."}, with(source.own, "type", type), count);
  }
  for (const auto& [part, count] : {std::pair{"cached", usage.cached},
                                    {"cache_write", usage.cache_write},
                                    {"reasoning", usage.reasoning}}) {
    out.add({"weir_token_parts_total", "Those of the tokens charged that are of a special kind."},
            with(source.own, "part", part), count);
  }
  out.add({"weir_cost_dollars_total", "Charged for calls."}, source.own, to_dollars(taken.cost));
  out.add({"weir_wasted_dollars_total", "What failed attempts are likely to have cost."},
          source.own, to_dollars(taken.operator_cost));
  out.add({"weir_estimated_requests_total", "Calls charged by weir's own count of tokens."},
          source.own, taken.estimated);
  for (const Protocol protocol : kProtocols) {
    const auto index = static_cast<std::size_t>(protocol);
    for (const auto& [type, sizes] :
         {std::pair{"input", &taken.input.at(index)}, {"output", &taken.output.at(index)}}) {
      out.add({"gen_ai_client_token_usage", "Tokens charged for each call."},
              with(source.in(protocol), "gen_ai_token_type", type), *sizes, 1);
    }
  }
}

void add_health(Exposition& out, const Labels& labels, const DeploymentHealth& health) {
  using enum DeploymentHealth::State;
  for (const DeploymentHealth::State state : {healthy, throttled, failing}) {
    out.add({"weir_deployment_state", "1 for the state that the deployment is in."},
            with(labels, "state", name_of(state)), health.state == state);
  }
  out.add({"weir_deployment_in_flight", "Calls at the deployment now."}, labels, health.in_flight);
}

// Those of a deployment that has had no call are zeros, so that a rate sees the first call too.
template <typename Map>
const typename Map::mapped_type& found_or_zeros(const Map& map, const std::string& key) {
  static const typename Map::mapped_type kZeros{};
  const auto found = map.find(key);
  return found != map.end() ? found->second : kZeros;
}

void add_deployments(Exposition& out, const Readings& readings) {
  for (const auto& [config, health] : readings.node.deployments) {
    const Source source{*config};
    add_calls(out, source, found_or_zeros(readings.calls.served, config->id));
    add_charges(out, source, found_or_zeros(readings.takings.by_deployment, config->id));
    add_health(out, source.own, health);
  }
  add_charges(out, Source{}, found_or_zeros(readings.takings.by_deployment, ""));
  for (const auto& [model, waiting] : readings.node.waiting_by_model()) {
    out.add({"weir_queued", "Calls that wait for a deployment."}, with({}, "model", model),
            waiting);
  }
}

void add_refusals(Exposition& out, const CallCounts& calls) {
  std::map<std::pair<Cause, Priority>, std::int64_t> counts{calls.refused.begin(),
                                                            calls.refused.end()};
  for (const Cause cause : {Cause::rate_limited, Cause::quota_spent, Cause::overloaded}) {
    for (const Priority priority : kPriorities) counts.try_emplace({cause, priority});
  }
  for (const auto& [subject, count] : counts) {
    out.add({"weir_refusals_total", "Calls that weir refused, by the error's code."},
            with(with({}, "cause", code_of(subject.first)), "priority", name_of(subject.second)),
            count);
  }
}

void add_load(Exposition& out, const NodeState& node) {
  out.add({"weir_load_ratio", "The highest of the load signals; at 1 nothing more is taken."}, {},
          node.load_percent / 100.0);
  for (const Signal& signal : node.signals) {
    out.add({"weir_load_signal_ratio", "How near each signal is to its end."},
            with({}, "signal", signal.name), signal.percent / 100.0);
    const std::string name = signal.name == "calls" ? "in_flight" : std::string{signal.name};
    out.add({"weir_" + name, "A load signal, in its own unit."}, {}, signal.value);
  }
  for (const Priority priority : kPriorities) {
    out.add({"weir_shedding", "1 while calls of the priority are shed for the node's own load."},
            with({}, "priority", name_of(priority)), std::ranges::count(node.shed, priority));
  }
}

void add_redis(Exposition& out, const SharedCounters::Health& redis) {
  out.add({"weir_redis_nodes", "Nodes that share the counters, as last seen."}, {}, redis.nodes);
  out.add({"weir_redis_script_calls_total", "Batches sent to Redis."}, {}, redis.script_calls);
  out.add({"weir_redis_outages_total", "Times that Redis was found to be away."}, {},
          redis.outages);
  out.add({"weir_redis_fallback_decisions_total", "Holds decided by this node alone."}, {},
          redis.local_decisions);
  out.add({"weir_redis_rebuilds_total", "Times that Redis was found to differ from the ledger."},
          {}, redis.rebuilds);
}

void add_stores(Exposition& out, const Readings& readings) {
  for (const StoreState& store : readings.node.stores) {
    const Labels labels{{"store", store.name}, {"kind", store.kind}};
    out.add({"weir_store_up", "1 while the store works."}, labels, store.healthy);
    out.add({"weir_store_backlog", "Writes that wait for the store, or in it."}, labels,
            store.backlog);
  }
  out.add({"weir_leader", "1 on the node that runs the background jobs."}, {}, readings.leads);
  for (std::size_t i = 0; i < Takings::kOutcomes; ++i) {
    const auto outcome = static_cast<Outcome>(i);
    const Takings::OfOutcome& taken = readings.takings.by_outcome.at(i);
    const Labels labels = with({}, "outcome", name_of(outcome));
    out.add({"weir_ledger_entries_total", "Entries that this node has committed."}, labels,
            taken.entries);
    if (is_call(outcome)) continue;
    for (const auto& [direction, amount] :
         {std::pair{"charged", taken.charged}, {"credited", taken.credited}}) {
      out.add({"weir_adjusted_dollars_total", "Refunds, corrections and compensation."},
              with(labels, "direction", direction), to_dollars(amount));
    }
  }
}

void add_process(Exposition& out, const NodeState& node) {
  std::int64_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;  // The second is the resident ones.
  out.add({"weir_build_info", "The version."}, {{"version", WEIR_VERSION}}, 1);
  out.add({"process_start_time_seconds", "When the process started, in Unix time."}, {},
          in_seconds(node.started_at.time_since_epoch()));
  out.add({"process_cpu_seconds_total", "CPU time, in user and system mode."}, {},
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  out.add({"process_resident_memory_bytes", "Resident memory."}, {},
          pages * ::sysconf(_SC_PAGESIZE));
}

}  // namespace

std::string metrics_text(const Readings& readings) {
  Exposition out;
  add_deployments(out, readings);
  add_refusals(out, readings.calls);
  add_load(out, readings.node);
  add_stores(out, readings);
  if (readings.node.redis) add_redis(out, *readings.node.redis);
  add_process(out, readings.node);
  return out.text();
}

}  // namespace weir::api
