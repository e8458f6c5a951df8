#include "models/core/counters.h"

#include <map>
#include <stdexcept>

#include "sim/plain_bytes.h"

namespace fmsim::models {

Counters::Range Counters::of(const ModelType& model) {
    const auto size = static_cast<std::uint32_t>(model.counters.size());
    const auto first =
        static_cast<std::uint32_t>(std::ranges::find(counters_, &model, &Counter::model) - counters_.begin());
    if (first == counters_.size()) {
        for (std::uint32_t position = 0; position < size; ++position) counters_.push_back({&model, position});
    }
    return {first, size};
}

void Counters::add(Range model, std::uint32_t counter, NodeId node, std::uint64_t amount) {
    if (counter >= model.size) throw std::logic_error("a model adds to a counter that it did not declare");
    std::vector<std::uint64_t>& by_node = counters_[model.first + counter].by_node;
    by_node.resize(nodes_);
    by_node[node] += amount;
}

std::vector<Counters::Count> Counters::counts() const {
    std::vector<Count> counts;
    for (std::uint32_t counter = 0; counter < counters_.size(); ++counter) {
        const std::vector<std::uint64_t>& by_node = counters_[counter].by_node;
        for (NodeId node = 0; node < by_node.size(); ++node) {
            if (by_node[node]) counts.push_back({counter, node, by_node[node]});
        }
    }
    return counts;
}

std::vector<CounterResult> Counters::collect(sim::Team& team) const {
    if (counters_.empty()) return {};
    sim::Bytes own;
    for (const Count& count : counts()) sim::append_plain(own, count);
    std::vector<std::map<NodeId, std::uint64_t>> sums(counters_.size());
    for (const sim::Bytes& block : team.gather(std::move(own)))
        sim::for_each_plain<Count>(block, [&](const Count& count) { sums[count.counter][count.node] += count.amount; });
    std::vector<CounterResult> results;
    for (const Counter& counter : counters_) {
        const auto& by_node = sums[results.size()];
        results.push_back(
            {counter.model->name, counter.model->counters[counter.position], {by_node.begin(), by_node.end()}});
    }
    return results;
}

void Counters::save(Archive& archive) {
    for (Count count : counts()) archive.group("counter", [&] { archive("count", count); });
}

void Counters::load(Archive& archive) {
    archive.each("counter", [&] {
        Count count{none};
        archive("count", count);
        archive.require(count.counter < counters_.size() && count.node < nodes_);
        add({count.counter, 1}, 0, count.node, count.amount);
    });
}

}  // namespace fmsim::models
