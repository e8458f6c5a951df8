#include "sim/adapters/ns3/animations.h"

#if __has_include(<ns3/animation-interface.h>)
#include <ns3/animation-interface.h>

#include <vector>

#include "sim/adapters/bytes.h"
#include "sim/adapters/ns3/memory_watch.h"
#include "sim/adapters/ns3/node_parts.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters {
namespace {

std::vector<ns3::AnimationInterface*>& living() {
    static auto* const never_destroyed = new std::vector<ns3::AnimationInterface*>;
    return *never_destroyed;
}

template <class Member>
void ignore(const Member& member) {
    MemoryWatch::get().ignore(std::as_bytes(std::span(&member, 1)));
}

/// Each maps nodes to their counts.
auto counters_of(ns3::AnimationInterface& animation) {
    return std::array{&animation.m_nodeIpv4Drop,     &animation.m_nodeIpv4Tx,       &animation.m_nodeIpv4Rx,
                      &animation.m_nodeQueueEnqueue, &animation.m_nodeQueueDequeue, &animation.m_nodeQueueDrop};
}

}  // namespace

std::string animations::news() {
    std::string text;
    for (auto* animation : living()) {
        text += bytes_of(animation->m_currentPktCount);
        for (const auto* counter : counters_of(*animation)) {
            std::string counts;
            for (const auto& [node, count] : *counter)
                if (NodeParts::get().is_local(node)) counts.append(bytes_of(node)).append(bytes_of(count));
            put_part(text, counts);
        }
    }
    return text;
}

void animations::merge(std::span<const std::string_view> news_by_rank) {
    std::vector<Reader> ranks(news_by_rank.begin(), news_by_rank.end());
    for (auto* animation : living()) {
        std::uint64_t packets = 0;
        for (Reader& news : ranks) {
            packets += news.take<std::uint64_t>();
            for (auto* counter : counters_of(*animation)) {
                for (Reader counts(news.take_part()); !counts.empty();) {
                    const auto node = counts.take<std::uint32_t>();
                    (*counter)[node] = counts.take<std::uint64_t>();
                }
            }
        }
        if (packets > animation->m_maxPktsPerFile) fall_back("an animation has more packets than its file takes");
    }
}

// Its constructor
FMSIM_REPLACE(_ZN3ns318AnimationInterfaceC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE, void,
              ns3::AnimationInterface* self, void* file) {
    FMSIM_ORIGINAL(_ZN3ns318AnimationInterfaceC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)(self, file);
    living().push_back(self);
    ignore(self->m_currentPktCount);
    for (const auto* counter : counters_of(*self)) ignore(*counter);
}

// Its destructor
FMSIM_REPLACE(_ZN3ns318AnimationInterfaceD1Ev, void, ns3::AnimationInterface* self) {
    std::erase(living(), self);
    MemoryWatch::get().stop_ignoring(std::as_bytes(std::span(self, 1)));
    FMSIM_ORIGINAL(_ZN3ns318AnimationInterfaceD1Ev)(self);
}

}  // namespace fmsim::sim::adapters

#else

std::string fmsim::sim::adapters::animations::news() { return {}; }
void fmsim::sim::adapters::animations::merge(std::span<const std::string_view> /*news_by_rank*/) {}

#endif
