#include "fm/job/exit_watch.h"

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace fmsim::fm {
namespace {

struct Watcher {
    pid_t process;
    std::function<void(int)> on_exit;
};

struct Watchers {
    std::mutex mutex;
    std::map<const ExitWatch*, Watcher> all;
};

void tell_watchers(int status, void* data) {
    Watchers& watchers = *static_cast<Watchers*>(data);
    const std::scoped_lock lock(watchers.mutex);
    for (const auto& [watch, watcher] : watchers.all) {
        if (watcher.process == ::getpid()) watcher.on_exit(status & 0xff);
    }
}

/// Never destroyed: an exit handler cannot be taken back, and a job may be a static object.
Watchers& watchers() {
    static Watchers* const only = [] {
        auto* made = new Watchers;
        ::on_exit(tell_watchers, made);
        return made;
    }();
    return *only;
}

}  // namespace

ExitWatch::ExitWatch(std::function<void(int)> on_exit) {
    const std::scoped_lock lock(watchers().mutex);
    watchers().all[this] = {::getpid(), std::move(on_exit)};
}

ExitWatch::~ExitWatch() {
    const std::scoped_lock lock(watchers().mutex);
    watchers().all.erase(this);
}

}  // namespace fmsim::fm
