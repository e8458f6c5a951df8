// Restoring from saved state that is damaged behind a valid checksum. Each trial changes one byte of one value, on
// one rank. A value that is wrong but possible, and any time or rate within a model's own state, is taken as it is.
#include <cstring>
#include <optional>

#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// Where the values of fields lie, by the format in archive.h: by name, and for a packet also by the place of each
/// word.
using Places = std::map<std::pair<std::uint16_t, std::size_t>, std::vector<std::span<std::byte>>>;

/// Content that divides into entries is taken for a group. Returns whether `entries` does.
bool find_values(std::span<std::byte> entries, Places* places) {
    constexpr std::size_t heading = 6;
    while (entries.size() >= heading) {
        std::uint16_t name = 0;
        std::uint32_t length = 0;
        std::memcpy(&name, entries.data(), 2);
        std::memcpy(&length, &entries[2], 4);
        if (length == 0 || length > entries.size() - heading) return false;
        const auto content = entries.subspan(heading, length);
        if (places && !(length > 8 && find_values(content, nullptr) && find_values(content, places))) {
            const std::size_t step = length == sizeof(Packet) ? 4 : length;
            for (std::size_t at = 0; at < length; at += step)
                (*places)[{name, at}].push_back(content.subspan(at, step));
        }
        entries = entries.subspan(heading + length);
    }
    return entries.empty();
}

Places places_in(sim::Bytes& saved) {
    std::uint32_t names = 0;
    std::memcpy(&names, &saved[saved.size() - 4], 4);
    Places places;
    REQUIRE(find_values(std::span(saved).first(saved.size() - 4 - names), &places));
    return places;
}

/// A name is drawn first, so that rare fields are damaged as often as those of events.
std::byte& any_byte(const Places& places, sim::Random& random) {
    const auto& values = std::next(places.begin(), static_cast<std::ptrdiff_t>(random.below(places.size())))->second;
    const std::span<std::byte> value = values[random.below(values.size())];
    return value[random.chance(0.5) ? 0 : random.below(value.size())];
}

void run_until(Network& network, Time end) {
    while (network.now() < end && network.advance(end)) network.take_observations();
    network.take_observations();
}

/// Its links are slow enough for chunks to be on their way at most times.
void put_hosts_in_server(NetworkSpec& spec) {
    const auto nvswitch = static_cast<NodeId>(spec.nodes.size());
    const auto profile = static_cast<std::uint32_t>(spec.profiles.size());
    spec.nodes.push_back(Role::nvswitch);
    spec.profiles.push_back({.rate = gbps(5), .delay = 20us});
    if (!spec.bandwidths.empty()) spec.bandwidths.emplace_back();
    if (!spec.switch_profiles.empty()) spec.switch_profiles.emplace_back();
    spec.scale_up_ports.assign(spec.nodes.size(), none);
    for (NodeId node = 0; node < nvswitch; ++node) {
        if (spec.nodes[node] != Role::host) continue;
        spec.scale_up_ports[node] = static_cast<PortId>(2 * spec.links.size());
        spec.links.push_back({node, nvswitch, {profile, profile}});
    }
}

}  // namespace

TEST_CASE("damaged state is refused, or the run goes on from it to its end or an error") {
    const Registry registry = built_in_models();
    int refused = 0, restored = 0;
    for (std::uint64_t seed = 1; seed <= 120; ++seed) {
        sim::Random random(seed, 0xda);
        NetworkSpec spec = random_network(seed);
        spec.duration = 600us;
        if (seed % 4 == 0) put_hosts_in_server(spec);
        sim::Team team;
        Network first(spec, registry, team);
        run_until(first, Time(random.below(400'000'000)));
        sim::Bytes saved = first.save();
        const Places places = places_in(saved);
        for (int trial = 0; trial < 30; ++trial) {
            CAPTURE(seed, trial);
            constexpr std::uint8_t values[] = {0, 1, 2, 3, 5, 0x10, 0x22, 0x27, 0x3f, 0xff};
            std::byte& damaged = any_byte(places, random);
            const std::byte sound = std::exchange(damaged, std::byte{values[random.below(std::size(values))]});
            std::optional<Network> network;
            std::optional<Results> results;
            std::string error;
            try {
                network.emplace(spec, registry, team, NetworkOptions{.saved = SavedStates::of({&saved, 1})});
                run_until(*network, spec.duration);
                results = network->collect();
            } catch (const std::exception& thrown) {
                error = thrown.what();
            }
            if (!network) REQUIRE_THAT(error, ContainsSubstring("saved") || ContainsSubstring("checkpoint"));
            if (results) REQUIRE(results->flows.size() == spec.flows.size());
            refused += !network;
            restored += results.has_value();
            damaged = sound;
        }
    }
    CHECK(refused > 500);
    CHECK(restored > 500);
}

TEST_CASE("state that was saved from another network is refused") {
    Builder chain = Builder::chain({{}, {}});
    chain.flow(0, 2, 1'000'000, tcp());
    const Registry registry = built_in_models();
    sim::Team team;
    Network network(chain, registry, team);
    run_until(network, 50us);
    const sim::Bytes saved = network.save();
    const auto restore = [&] { Network(chain, registry, team, {.saved = SavedStates::of({&saved, 1})}); };
    CHECK_NOTHROW(restore());
    SECTION("with fewer flows") { chain.flows = {}; }
    SECTION("whose flow goes elsewhere") { chain.flows.stored(0).to = 1; }
    SECTION("whose flow is shorter than what was sent") { chain.flows.stored(0).bytes = 1; }
    SECTION("with another protocol") { chain.transports[0] = cbr(gbps(1), 1000); }
    SECTION("with fewer nodes") {
        chain = Builder::chain({{}});
        chain.flow(0, 1, 1'000'000, tcp());
    }
    CHECK_THROWS_WITH(restore(), ContainsSubstring("malformed") || ContainsSubstring("was not made with"));
}
