#include "cli/long_job.h"

#include <cmath>
#include <thread>

#include "cli/display.h"

namespace weir::cli {

void show_stage(Progress& progress, const json::value& stage) {
  progress.show(shown(stage, "stage"), std::llround(number_of(at(stage, "done"))),
                std::llround(number_of(at(stage, "total"))));
}

json::value follow_job(const Client& client, json::value reply, const std::string& path,
                       std::string_view member) {
  using namespace std::chrono_literals;
  const auto job = [&]() -> const json::value& {
    return member.empty() ? reply : at(reply, member);
  };
  Progress progress;
  for (auto pause = 10ms; at(job(), "state") == "running"; pause = std::min(2 * pause, 500ms)) {
    show_stage(progress, at(job(), "progress"));
    std::this_thread::sleep_for(pause);
    reply = client.get(path);
  }
  if (at(job(), "state") == "failed") throw Failure{Exit::failed, printable(shown(job(), "error"))};
  return reply;
}

}  // namespace weir::cli
