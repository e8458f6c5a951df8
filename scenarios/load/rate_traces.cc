#include "scenarios/load/rate_traces.h"

#include "scenarios/import/rate_trace.h"
#include "scenarios/load/values.h"

namespace fmsim::scenarios {

std::uint32_t RateTraces::read(Node& rate) {
    if (const auto known = by_keys_.find(&rate); known != by_keys_.end()) return known->second;
    rate.allow_keys(names_of(declared::rate_trace));
    const Node* every = rate.find("every");
    const Time period = every ? read_positive_time(*every) : sim::never;
    Node& path = rate.at("trace");
    const Inputs::File file = inputs_.open(path);
    const std::pair name(path.text, period);
    if (!by_file_.contains(name)) {
        const bool is_mahimahi = is_mahimahi_trace(file.path, file.bytes);
        if (is_mahimahi && every) every->fail("is for a CSV; a Mahimahi trace repeats from its last time on");
        spec_.rate_traces.push_back(
            std::make_shared<const models::RateTrace>(is_mahimahi ? import_mahimahi_trace(file.path, file.bytes)
                                                                  : import_rate_table(file.path, file.bytes, period)));
        first_keys_.push_back(&path);
        by_file_[name] = static_cast<std::uint32_t>(spec_.rate_traces.size() - 1);
    }
    return by_keys_[&rate] = by_file_.at(name);
}

}  // namespace fmsim::scenarios
