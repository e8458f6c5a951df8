#include "models/connection/unplanned_messages.h"

#include <stdexcept>

namespace fmsim::models {

std::uint32_t UnplannedMessages::add(const UnplannedMessage& message) {
    if (rank_.spec.flows.size() + messages_.size() >= unplanned_bit)
        throw std::length_error("more transfers than the limit of 2,147,483,648");
    positions_.resize(rank_.spec.nodes.size());
    std::vector<std::uint32_t>& known = positions_[message.spec.from];
    if (known.size() <= message.number) known.resize(message.number + 1, none);
    known[message.number] = size();
    messages_.push_back(message);
    return known[message.number];
}

void UnplannedMessages::save(const NodeArchives& archives) {
    for (UnplannedMessage& message : messages_) {
        const auto write = [&](Archive& archive) { archive("message", message); };
        archives.group(message.spec.from, "unplanned", write);
        if (archives.of(message.spec.to) != archives.of(message.spec.from))
            archives.group(message.spec.to, "unplanned", write);
    }
}

void UnplannedMessages::load(Archive& archive) {
    const NetworkSpec& network = rank_.spec;
    archive.each("unplanned", [&] {
        UnplannedMessage message{.program = none};
        archive("message", message);
        const FlowSpec& spec = message.spec;
        archive.require(message.program < network.programs.size() && message.number < unplanned_bit &&
                        spec.transport == network.programs[message.program].transport && spec.bytes > 0 &&
                        spec.bytes <= max_flow_bytes && spec.from != spec.to);
        // It may be known from its other end.
        const bool is_here = rank_.owns_saved(spec.from) + rank_.owns_saved(spec.to) > 0;
        if (is_here && position_of(spec.from, message.number) == none) add(message);
    });
}

}  // namespace fmsim::models
