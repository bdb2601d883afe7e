#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/task.h"
#include "routing/catalogue.h"

namespace weir {

// The catalogue in force, which a reload or an upstream's own list of models replaces.
class Models {
 public:
  // Throws if a deployment has an address that cannot be used.
  Models(std::shared_ptr<const Config> config, Router& router);

  [[nodiscard]] Router& router() const { return router_; }
  [[nodiscard]] std::shared_ptr<const Catalogue> catalogue() const;
  // The same, but just after start-up it first waits for the upstreams' lists.
  Task<std::shared_ptr<const Catalogue>> full_catalogue() const;

  // These three are for one loop.
  [[nodiscard]] Result<std::shared_ptr<const Catalogue>> prepare(
      std::shared_ptr<const Config> config) const;
  void replace(std::shared_ptr<const Catalogue> catalogue);
  // Asks each upstream that discovers its models for them. False if one did not answer.
  Task<bool> discover();

 private:
  Router& router_;
  // GCC 12's atomic shared_ptr does not order a load before the next store.
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalogue> catalogue_;
  std::atomic<bool> has_asked_{false};
  Listings listings_;
};

}  // namespace weir
