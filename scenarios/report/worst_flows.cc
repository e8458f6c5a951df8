#include "scenarios/report/worst_flows.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace fmsim::scenarios {
namespace {

constexpr std::size_t most_kept = 10;

bool is_worse(const RankedFlow& a, const RankedFlow& b) {
    return std::tuple(!a.finished, a.slowdown, a.taken, b.id) > std::tuple(!b.finished, b.slowdown, b.taken, a.id);
}

}  // namespace

RankedFlow::RankedFlow(std::uint64_t number, std::uint64_t size, const models::FlowResult& flow, sim::Time end)
    : id(number),
      bytes(size),
      finished(flow.finish != sim::never),
      taken(std::max(finished ? flow.finish : end, flow.start) - flow.start),
      slowdown(finished ? 0 : std::numeric_limits<double>::infinity()) {
    if (flow.ideal_fct != sim::never && flow.ideal_fct > sim::Time{})
        slowdown = static_cast<double>(taken.count()) / static_cast<double>(flow.ideal_fct.count());
}

void WorstFlows::add(const RankedFlow& flow) {
    if (flows_.size() == most_kept) {
        if (!is_worse(flow, flows_.back())) return;
        flows_.pop_back();
    }
    flows_.insert(std::ranges::upper_bound(flows_, flow, is_worse), flow);
}

}  // namespace fmsim::scenarios
