#pragma once

#include <functional>

namespace fmsim::fm {

/// While it lives, hears the status with which this process calls exit. A fork of the process does not count.
class ExitWatch {
public:
    explicit ExitWatch(std::function<void(int status)> on_exit);
    ExitWatch(const ExitWatch&) = delete;
    ~ExitWatch();
};

}  // namespace fmsim::fm
