#include "sim/federate/host_names.h"

#include <fmsim/sim/federate.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace fmsim::sim {
namespace {

std::string examples_of(std::span<const std::string> names) {
    constexpr std::size_t most = 4;
    if (names.empty()) return "it has none with a link";
    if (names.size() <= most) return fmt::format("it has {}", fmt::join(names, ", "));
    return fmt::format("it has {} and {} more", fmt::join(names.first(most), ", "), names.size() - most);
}

}  // namespace

HostNames::HostNames(std::vector<std::string> names) : names_(std::move(names)), sorted_(names_.size()) {
    std::iota(sorted_.begin(), sorted_.end(), HostId{0});
    std::ranges::sort(sorted_, [this](HostId a, HostId b) { return names_[a] < names_[b]; });
}

HostId HostNames::find(std::string_view name) const {
    const auto found =
        std::ranges::lower_bound(sorted_, name, {}, [this](HostId host) { return std::string_view(names_[host]); });
    if (found != sorted_.end() && names_[*found] == name) return *found;
    throw FederateError(fmt::format("the network has no host \"{}\"; {}", name, examples_of(names_)));
}

}  // namespace fmsim::sim
