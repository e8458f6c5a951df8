#pragma once

#include <fmsim/fm/endpoint.h>

#include <utility>

namespace fmsim::sim {

/// A message handler that lasts as long as this object. Every rank must make its handlers in the same order.
class ScopedHandler {
public:
    ScopedHandler(fm::Endpoint& endpoint, fm::Handler handler)
        : endpoint_(endpoint), id_(endpoint.add_handler(std::move(handler))) {}
    ScopedHandler(const ScopedHandler&) = delete;
    ScopedHandler& operator=(const ScopedHandler&) = delete;
    ~ScopedHandler() { endpoint_.remove_handler(id_); }

    int id() const { return id_; }

private:
    fm::Endpoint& endpoint_;
    int id_;
};

}  // namespace fmsim::sim
