#include "api/status_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "incidents/incident.h"

namespace weir::api {

Task<Result<Reply>> StatusPage::show(Call& call) {
  const bool is_healthy = call.services.admits_calls();
  std::optional<std::uint64_t> outdated;
  {
    const std::scoped_lock lock{mutex_};
    if (is_healthy && std::chrono::steady_clock::now() >= fresh_until_) outdated = edition_;
  }
  if (outdated) co_await read_again(call, *outdated);
  const std::scoped_lock lock{mutex_};
  const std::string_view running = shown_.any_open ? "degraded" : "operational";
  co_return text_reply("application/json",
                       fmt::format(R"({{"status":"{}","incidents":{}}})",
                                   is_healthy ? running : "outage", shown_.incidents));
}

Task<> StatusPage::read_again(Call& call, std::uint64_t edition) {
  const auto read = [&](Database& db) -> Result<Shown> {
    const json::array listed = incidents::public_incidents(db, call.now);
    return Shown{json_text(listed), std::ranges::any_of(listed, [](const json::value& incident) {
                   return incident.at("status") != "resolved";
                 })};
  };
  Result<Shown> shown = co_await call.services.store.read(read);
  const std::scoped_lock lock{mutex_};
  if (edition != edition_ && std::chrono::steady_clock::now() < fresh_until_) co_return;
  if (shown) shown_ = std::move(*shown);
  if (edition != edition_) co_return;
  fresh_until_ = std::chrono::steady_clock::now() + std::chrono::seconds{1};
}

void StatusPage::forget() {
  const std::scoped_lock lock{mutex_};
  fresh_until_ = {};
  ++edition_;
}

}  // namespace weir::api
