#include "sim/adapters/ns3/random_streams.h"

#include <fmt/format.h>
#include <ns3/random-variable-stream.h>

#include <unordered_map>
#include <unordered_set>

#include "sim/adapters/ns3/simulator.h"
#include "sim/adapters/ns3/virtual_calls.h"

namespace fmsim::sim::adapters {
namespace random_streams {
namespace {

/// The generators of the C library count as one stream.
constexpr std::uint64_t c_library = 0;

struct State {
    /// The streams that all ranks have made alike, numbered in that order. No other can be shared.
    std::unordered_map<const void*, std::uint64_t> numbers{{nullptr, c_library}};
    std::uint64_t made = 0;
    std::unordered_set<std::uint64_t> drawn_by_nodes;
    std::string news;
};

State& state() {
    static auto* const never_destroyed = new State;
    return *never_destroyed;
}

void note_stream(const void* stream) {
    if (!runs_program()) return;
    if (writer().voice == Voice::alike)
        state().numbers[stream] = ++state().made;
    else
        state().numbers.erase(stream);
}

void note_draw(const void* stream) {
    const Voice voice = writer().voice;
    if (!runs_program() || voice == Voice::muted || (voice == Voice::alike && state().drawn_by_nodes.empty())) return;
    const auto number = state().numbers.find(stream);
    if (number == state().numbers.end()) return;
    if (voice == Voice::own && state().drawn_by_nodes.insert(number->second).second)
        state().news += bytes_of(number->second);
    if (voice == Voice::alike && state().drawn_by_nodes.contains(number->second))
        fall_back("main draws from a random variable that a node has drawn from");
}

}  // namespace

std::uint64_t& next_index() {
    static constinit std::uint64_t index = 0;
    return index;
}

std::string news() { return std::exchange(state().news, {}); }

void compare(std::span<const std::string_view> news_by_rank, int own_rank) {
    for (int rank = 0; rank < std::ssize(news_by_rank); ++rank) {
        for (Reader numbers(rank == own_rank ? "" : news_by_rank[rank]); !numbers.empty();) {
            const auto number = numbers.take<std::uint64_t>();
            if (state().drawn_by_nodes.contains(number))
                fall_back(fmt::format("nodes on ranks {} and {} share {}", std::min(rank, own_rank),
                                      std::max(rank, own_rank),
                                      number == c_library ? "the C library's random numbers" : "a random variable"));
        }
    }
}

}  // namespace random_streams

// RngSeedManager::GetNextStreamIndex
FMSIM_REPLACE(_ZN3ns314RngSeedManager18GetNextStreamIndexEv, std::uint64_t) {
    if (writer().voice == Voice::own) return Simulator::current()->take_stream_in_turn();
    return writer().voice == Voice::muted ? 0 : random_streams::next_index()++;
}

// RngSeedManager::ResetNextStreamIndex, from ns-3.43
FMSIM_REPLACE(_ZN3ns314RngSeedManager20ResetNextStreamIndexEv, void) {
    if (writer().voice == Voice::own) fall_back("a node's event resets the numbering of random streams");
    if (writer().voice == Voice::alike) random_streams::next_index() = 0;
}

// RngStream's constructor
FMSIM_REPLACE(_ZN3ns39RngStreamC1Ejmm, void, void* self, std::uint32_t seed, std::uint64_t stream, std::uint64_t run) {
    random_streams::note_stream(self);
    FMSIM_ORIGINAL(_ZN3ns39RngStreamC1Ejmm)(self, seed, stream, run);
}

// RngStream::RandU01
FMSIM_REPLACE(_ZN3ns39RngStream7RandU01Ev, double, void* self) {
    random_streams::note_draw(self);
    return FMSIM_ORIGINAL(_ZN3ns39RngStream7RandU01Ev)(self);
}

// GetValue of the variables that go through a sequence without their stream.
#define FMSIM_SEQUENCE(symbol)                                               \
    FMSIM_REPLACE_VIRTUAL(symbol, double, ns3::RandomVariableStream* self) { \
        random_streams::note_draw(self->m_rng);                              \
        return FMSIM_ORIGINAL(symbol)(self);                                 \
    }
FMSIM_SEQUENCE(_ZN3ns324SequentialRandomVariable8GetValueEv)
FMSIM_SEQUENCE(_ZN3ns327DeterministicRandomVariable8GetValueEv)

#define FMSIM_C_DRAW(symbol, Result)        \
    FMSIM_REPLACE(symbol, Result) {         \
        random_streams::note_draw(nullptr); \
        return FMSIM_ORIGINAL(symbol)();    \
    }
FMSIM_C_DRAW(rand, int)
FMSIM_C_DRAW(random, long)
FMSIM_C_DRAW(drand48, double)
FMSIM_C_DRAW(lrand48, long)
FMSIM_C_DRAW(mrand48, long)

#define FMSIM_C_SEED(symbol, Seed)                                                               \
    FMSIM_REPLACE(symbol, void, Seed seed) {                                                     \
        if (writer().voice == Voice::own) random_streams::note_draw(nullptr);                    \
        if (runs_program() && writer().voice == Voice::alike) deeds_of_main().add_numbers(seed); \
        FMSIM_ORIGINAL(symbol)(seed);                                                            \
    }
FMSIM_C_SEED(srand, unsigned)
FMSIM_C_SEED(srandom, unsigned)
FMSIM_C_SEED(srand48, long)

}  // namespace fmsim::sim::adapters
