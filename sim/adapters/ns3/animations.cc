#include "sim/adapters/ns3/animations.h"

#if __has_include(<ns3/animation-interface.h>)
#include <ns3/animation-interface.h>

#include <vector>

#include "sim/adapters/bytes.h"
#include "sim/adapters/ns3/memory_watch.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters {
namespace {

std::vector<const ns3::AnimationInterface*>& living() {
    static auto* const never_destroyed = new std::vector<const ns3::AnimationInterface*>;
    return *never_destroyed;
}

template <class... Members>
void ignore(const Members&... members) {
    (MemoryWatch::get().ignore(std::as_bytes(std::span(&members, 1))), ...);
}

}  // namespace

std::string animations::news() {
    std::string counts;
    for (const auto* animation : living()) counts += bytes_of(animation->m_currentPktCount);
    return counts;
}

void animations::compare(std::span<const std::string_view> news_by_rank) {
    std::vector<Reader> ranks(news_by_rank.begin(), news_by_rank.end());
    for (const auto* animation : living()) {
        std::uint64_t packets = 0;
        for (Reader& counts : ranks) packets += counts.take<std::uint64_t>();
        if (packets > animation->m_maxPktsPerFile) fall_back("an animation has more packets than its file takes");
    }
}

// Its constructor
FMSIM_REPLACE(_ZN3ns318AnimationInterfaceC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE, void,
              ns3::AnimationInterface* self, void* file) {
    FMSIM_ORIGINAL(_ZN3ns318AnimationInterfaceC1ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)(self, file);
    living().push_back(self);
    ignore(self->m_currentPktCount, self->m_nodeIpv4Drop, self->m_nodeIpv4Tx, self->m_nodeIpv4Rx,
           self->m_nodeQueueEnqueue, self->m_nodeQueueDequeue, self->m_nodeQueueDrop);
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
void fmsim::sim::adapters::animations::compare(std::span<const std::string_view> /*news_by_rank*/) {}

#endif
