#include "models/connection/unplanned_messages.h"

#include <stdexcept>

namespace fmsim::models {

std::uint32_t UnplannedMessages::add(const UnplannedMessage& message) {
    if (messages_.size() >= program_bit - 1) throw std::length_error("more transfers than the limit of 1,073,741,823");
    positions_.resize(2 * rank_.spec.nodes.size());
    std::vector<std::uint32_t>& known = positions_[list_of(message.spec.from, message.number)];
    const std::uint32_t count = count_before(message.spec.from, message.number);
    if (known.size() <= count) known.resize(count + 1, none);
    known[count] = size();
    messages_.push_back(message);
    return known[count];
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
        UnplannedMessage message{};
        archive("message", message);
        const FlowSpec& spec = message.spec;
        if (message.program == none) {
            archive.require(network.drive.driver == Driver::transfers && spec.transport == network.drive.transport);
        } else {
            archive.require(message.program < network.programs.size() &&
                            spec.transport == network.programs[message.program].transport);
        }
        archive.require(message.number / program_bit == (message.program != none) &&
                        (spec.bytes > 0 || (message.program != none && network.programs[message.program].job)) &&
                        spec.bytes <= max_flow_bytes && spec.from != spec.to);
        // It may be known from its other end.
        const bool is_here = rank_.owns_saved(spec.from) + rank_.owns_saved(spec.to) > 0;
        if (is_here && position_of(spec.from, message.number) == none) add(message);
    });
}

}  // namespace fmsim::models
