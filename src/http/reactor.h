#pragma once

#include <memory>
#include <unordered_map>

#include "core/loop.h"
#include "http/convoy.h"

namespace weir::http {

// An open descriptor that a loop watches. Destroying it closes the descriptor and ends the calls.
class Descriptor {
 public:
  // Called from the loop, once for each request and now and then for nothing. A call may destroy
  // the descriptor.
  class Listener {
   public:
    virtual void on_readable() = 0;
    virtual void on_writable() = 0;

   protected:
    ~Listener() = default;
  };

  virtual ~Descriptor() = default;
  // Asking again before the call has come does nothing.
  virtual void notify_readable() = 0;
  virtual void notify_writable() = 0;
};

// The event loop. It reports readiness and leaves reading to others, so that a waiting connection
// holds no buffer.
class Reactor : public Loop {
 public:
  // Releases what the loop holds but keeps its shell: another thread may still post to a loop that
  // has ended, and a timer may outlive it. Such jobs never run.
  struct Retire {
    void operator()(Reactor* reactor) const { reactor->retire(); }
  };
  using Handle = std::unique_ptr<Reactor, Retire>;

  static Handle make();
  static Reactor& current() { return static_cast<Reactor&>(Loop::current()); }

  // Calls `first`, then runs on this thread until stop(). A loop runs once.
  virtual void run(Job first) = 0;
  virtual void stop() = 0;  // From any thread.

  // Takes over `fd`. Throws if the kernel can watch no more.
  virtual std::shared_ptr<Descriptor> adopt(int fd, Descriptor::Listener& listener) = 0;

  // This loop's one T, made on first use and destroyed as the loop ends.
  template <typename T>
  T& local() {
    std::shared_ptr<void>& slot = locals_[&kTag<T>];
    if (!slot) slot = std::make_shared<T>();
    return *static_cast<T*>(slot.get());
  }

  Convoy convoy;

 protected:
  virtual void retire() = 0;
  void destroy_locals() { std::exchange(locals_, {}).clear(); }

 private:
  template <typename T>
  static constexpr char kTag = 0;

  std::unordered_map<const char*, std::shared_ptr<void>> locals_;
};

}  // namespace weir::http
