#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fmsim::sim::ns2 {

/// Watches ns-2's global and static variables. Each rank has its own copy of them, so nodes that talk through one
/// would not hear each other.
class StaticsWatch {
public:
    explicit StaticsWatch(std::span<const std::byte> memory) : memory_(memory), before_(memory.begin(), memory.end()) {}

    /// Describes one that has changed since the watch began, unless it is known to carry nothing between nodes.
    std::optional<std::string> changed_variable() const;

private:
    std::span<const std::byte> memory_;
    std::vector<std::byte> before_;
};

}  // namespace fmsim::sim::ns2
