#include "sim/federate/hub.h"

#include <fmsim/sim/transfers.h>
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "sim/plain_bytes.h"
#include "tests/support/catch.h"
#include "tests/support/fake_job.h"

using namespace fmsim;
using namespace fmsim::sim;
using namespace std::chrono_literals;

namespace {

const std::vector<std::string> host_names{"d", "a", "c", "b", "e"};

/// Each host receives one transfer at a time, in the order of their starts, at a picosecond for each byte. So a start
/// that comes late or out of order shows in the arrivals. A transfer with the tag `doomed` is given up instead.
class FakeNetwork final : public TransferNetwork {
public:
    static constexpr std::uint64_t doomed = 666;

    Reached advance(Time now, std::span<const TransferSpec> transfers, Time last) override {
        if (now < reached_ || last < now) throw std::logic_error("the network is to run backwards");
        ++calls;
        for (const TransferSpec& transfer : transfers) {
            const Time time = arrival_of(now, transfer);
            pending_.emplace(time, Outcome{time, transfer.from, started_[transfer.from]++, transfer.tag != doomed});
        }
        Reached reached{std::min(last, pending_.empty() ? never : pending_.begin()->first), {}};
        // Ties come in reverse, which the hub has to mend.
        while (const auto tied = pending_.extract(reached.time))
            reached.outcomes.insert(reached.outcomes.begin(), tied.mapped());
        reached_ = reached.time;
        return reached;
    }

    Time arrival_of(Time now, const TransferSpec& transfer) {
        return free_at_[transfer.to] = std::max(free_at_[transfer.to], now) + Time{transfer.bytes};
    }

    int calls = 0;

private:
    std::multimap<Time, Outcome> pending_;
    std::map<HostId, Time> free_at_;
    std::map<HostId, std::uint32_t> started_;
    Time reached_{0};
};

struct Served {
    int calls = 0;
    Hub::Remainder remainder;
};

/// `layout` has a letter for each rank: N for the network, and else the federate's name.
Served federation(std::string_view layout, std::uint64_t seed, Time duration,
                  const std::function<void(Federate&)>& body) {
    Served served;
    test::run_endpoints(static_cast<int>(layout.size()), seed, [&](fm::Endpoint& endpoint) {
        if (layout[endpoint.rank()] != 'N') {
            Federate federate(endpoint, {std::string(1, layout[endpoint.rank()])});
            body(federate);
            federate.leave();
            return;
        }
        Team team(endpoint, "Federate::Federate");
        const Members members(team, NetworkIdentity{"fake", ""});
        const bool shows_stats = team.start_measuring();
        if (endpoint.rank() != members.network_ranks().front()) return;
        FakeNetwork network;
        served.remainder = Hub(team, members, {host_names, 1'000'000, duration}, shows_stats).serve(network);
        served.calls = network.calls;
    });
    return served;
}

std::string take_all(Transfers& transfers) {
    std::string text;
    while (const auto done = transfers.next()) text += fmt::format("{}{}{} ", done->from, done->to, done->tag);
    return text;
}

struct Channel {
    int to;
    Time lookahead;
};

/// A federate's model, apart from what runs it. All that it does follows from all that it has heard.
class RandomActor {
public:
    struct World {
        std::function<void(int to, Time time, std::uint64_t word)> send;
        std::function<void(const TransferSpec&)> start;
    };

    RandomActor(int id, const std::vector<int>& ids, std::uint64_t seed) : random_(seed * 16 + id) {
        const std::uint64_t density = seed % 4;
        for (const int to : ids)
            if (to != id && below(3) < density) channels.push_back({to, Time{1 << below(8)}});
        if (below(4) == 0) watched = static_cast<HostId>(below(host_names.size()));
        if (below(4) == 0) leaves_at = Time{below(600)};
        timers_.insert({Time{0}, Time{below(300)}, Time{below(300)}});
    }

    Time next_event() const { return timers_.empty() ? never : *timers_.begin(); }
    void hear(Time now, const std::string& news, const World& world) {
        log.push_back(fmt::format("{} {}", now.count(), news));
        act(now, world);
    }
    void run_timers(Time now, const World& world) {
        while (timers_.erase(now) > 0) hear(now, "timer", world);
    }

    std::vector<Channel> channels;
    std::optional<HostId> watched;
    Time leaves_at = never;
    std::vector<std::string> log;

private:
    std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

    /// Times are mostly multiples of 8, for many ties.
    void act(Time now, const World& world) {
        for (auto deeds = 1 + below(2); deeds > 0 && budget_ > 0; --deeds, --budget_) {
            const auto kind = below(4);
            const Time delay{8 * below(6)};
            if (kind == 0) {
                const auto from = static_cast<HostId>(below(host_names.size()));
                const auto to = static_cast<HostId>((from + 1 + below(4)) % host_names.size());
                world.start({from, to, 8 * (1 + below(4)), 1000 + below(1000)});
            } else if (kind == 1 && !channels.empty()) {
                const Channel& channel = channels[below(channels.size())];
                world.send(channel.to, now + channel.lookahead + delay, random_());
            } else {
                timers_.insert(now + delay);
            }
        }
    }

    std::mt19937_64 random_;
    std::set<Time> timers_;
    int budget_ = 60;
};

using Actors = std::map<int, RandomActor>;

std::string news_of(std::string_view from, std::string_view to, std::uint64_t bytes, std::uint64_t tag) {
    return fmt::format("{} to {}: {} bytes, tag {}", from, to, bytes, tag);
}

std::string news_of(int sender, std::uint64_t word) { return fmt::format("{} says {}", sender, word); }

/// The oracle: one picosecond after the other, and in each one federate after the other.
void run_in_sequence(Actors& actors, Time duration) {
    FakeNetwork network;
    /// By time, listener, and sender; arrivals count as from a sender after all others.
    std::multimap<std::tuple<Time, int, int>, std::string> mail;
    constexpr int of_network = 1000;
    for (Time now{0}; now < std::min(duration, Time{20'000}); ++now) {
        for (auto& [key, actor] : actors) {
            const int id = key;
            const RandomActor::World world{
                [&](int to, Time time, std::uint64_t word) {
                    mail.emplace(std::tuple(time, to, id), news_of(id, word));
                },
                [&](const TransferSpec& t) {
                    const Time arrival = network.arrival_of(now, t);
                    for (const auto& [listener, other] : actors)
                        if (listener == id || other.watched == t.to)
                            mail.emplace(std::tuple(arrival, listener, of_network),
                                         news_of(host_names[t.from], host_names[t.to], t.bytes, t.tag));
                }};
            const bool has_left = now >= actor.leaves_at;
            while (!mail.empty() && mail.begin()->first <= std::tuple(now, id, of_network)) {
                const auto letter = mail.extract(mail.begin());
                if (!has_left) actor.hear(now, letter.mapped(), world);
            }
            if (!has_left && actor.next_event() == now) actor.run_timers(now, world);
        }
        const auto is_done = [&](const auto& each) { return each.second.next_event() >= each.second.leaves_at; };
        if (mail.empty() && std::ranges::all_of(actors, is_done)) return;
    }
}

void run_as_federate(RandomActor& actor, Federate& federate) {
    Transfers transfers(federate);
    if (actor.watched) transfers.watch(host_names[*actor.watched]);
    for (const Channel& channel : actor.channels) federate.declare_channel(channel.to, channel.lookahead);
    const RandomActor::World world{
        [&](int to, Time time, std::uint64_t word) { federate.send(to, time, &word, sizeof word); },
        [&](const TransferSpec& t) { transfers.start(host_names[t.from], host_names[t.to], t.bytes, t.tag); }};
    while (federate.advance(std::min(actor.next_event(), actor.leaves_at)) < actor.leaves_at) {
        const Time now = federate.now();
        while (const auto message = federate.receive()) {
            std::span<const std::byte> bytes = message->bytes;
            actor.hear(now, news_of(message->sender, take_plain<std::uint64_t>(bytes)), world);
        }
        while (const auto done = transfers.next())
            actor.hear(now, news_of(done->from, done->to, done->bytes, done->tag), world);
        actor.run_timers(now, world);
    }
}

}  // namespace

TEST_CASE("random federations with a network hear what a sequential run does") {
    const std::vector<std::string> layouts{"aN", "Nab", "aNNb", "abcN", "aNbNcd", "NNabcde"};
    std::size_t heard = 0;
    for (std::uint64_t seed = 0; seed < 240; ++seed) {
        const std::string& layout = layouts[seed / 4 % layouts.size()];
        CAPTURE(seed, layout);
        std::vector<int> ids;
        for (int id = 0; id <= std::ssize(layout) - std::ranges::count(layout, 'N'); ++id)
            if (id != static_cast<int>(layout.find('N'))) ids.push_back(id);
        Actors expected;
        for (const int id : ids) expected.emplace(id, RandomActor(id, ids, seed));
        Actors found = expected;
        const Time duration = seed % 5 == 0 ? Time{200} : never;
        run_in_sequence(expected, duration);
        federation(layout, seed, duration, [&](Federate& each) { run_as_federate(found.at(each.id()), each); });
        for (const int id : ids) {
            REQUIRE(found.at(id).log == expected.at(id).log);
            heard += found.at(id).log.size();
        }
    }
    CHECK(heard > 20'000);
}

TEST_CASE("the network's ranks are one federate, wherever they stand") {
    federation("aNNbN", 1, never, [](Federate& federate) {
        CHECK(federate.count() == 3);
        CHECK(federate.find("network") == 1);
        CHECK(federate.find("b") == 2);
        CHECK(federate.id() != 1);
    });
}

TEST_CASE("time leaps, and a federate that waits for no transfer does not move the network") {
    const Served served = federation("aN", 1, never, [](Federate& federate) {
        Transfers transfers(federate);
        for (std::uint64_t tag = 1; tag <= 20; ++tag) {
            for (Time poll = 1h * tag - 100ms; poll <= 1h * tag; poll += 1ms) federate.advance(poll);
            transfers.start("a", "b", 500, tag);
            CHECK(federate.advance() == 1h * tag + Time{500});
            CHECK(federate.advance(1000h) == 1h * tag + Time{500});  // An arrival that is not taken is not passed.
            CHECK(!federate.receive());
            CHECK(take_all(transfers) == fmt::format("ab{} ", tag));
        }
        CHECK(federate.advance() == never);
    });
    CHECK(served.calls == 20);
}

TEST_CASE("a federate that counts seconds is granted each arrival, early and late in a run") {
    const double start = GENERATE(0.1 + 0.2, 40'000.1);
    federation("aN", 1, never, [&](Federate& federate) {
        Transfers transfers(federate);
        CHECK(federate.advance_seconds(start) == start);
        for (int hop = 0; hop < 20; ++hop) {
            const Time arrival = federate.now() + Time{1001};
            transfers.start("a", "b", 1001);
            const double granted = federate.advance_seconds(start + 1);
            CHECK(from_seconds(granted) >= arrival);
            CHECK(from_seconds(granted) - arrival < Time{start < 1 ? 1 : 16});
            CHECK(federate.now() == from_seconds(granted));
            CHECK(take_all(transfers) == "ab0 ");
        }
        CHECK(std::isinf(federate.advance_seconds(INFINITY)));
    });
}

TEST_CASE("a wrong call for a transfer is refused, and changes nothing") {
    federation("aN", 1, never, [](Federate& federate) {
        Transfers transfers(federate);
        CHECK_THROWS_WITH(
            transfers.start("a", "x", 1),
            "federate 0 (a) cannot start a transfer: the network has no host \"x\"; it has d, a, c, b and "
            "1 more");
        CHECK_THROWS_WITH(transfers.watch(""), ContainsSubstring("no host \"\""));
        CHECK_THROWS_WITH(transfers.start("a", "a", 1), ContainsSubstring("from a to itself"));
        CHECK_THROWS_WITH(transfers.start("a", "b", 0), ContainsSubstring("1 to 1000000 bytes, not 0"));
        CHECK_THROWS_WITH(transfers.start("a", "b", 1'000'001), ContainsSubstring("not 1000001"));
        CHECK_THROWS_WITH(federate.declare_channel(1, 1ms), ContainsSubstring("takes transfers"));
        CHECK_THROWS_WITH(federate.send(1, 1ms, "", 0), ContainsSubstring("takes transfers"));
        transfers.start("a", "b", 7);
        CHECK(federate.advance() == Time{7});
        CHECK_THROWS_WITH(Transfers(federate), ContainsSubstring("before its first advance"));
        CHECK_THROWS_WITH(transfers.watch("a"), ContainsSubstring("before its first advance"));
        CHECK(take_all(transfers) == "ab0 ");
        CHECK(federate.advance() == never);
        CHECK_THROWS_WITH(transfers.start("a", "b", 1), ContainsSubstring("the run is over"));
    });
    federation("ab", 1, never,
               [](Federate& federate) { CHECK_THROWS_WITH(Transfers(federate), ContainsSubstring("has no network")); });
}

TEST_CASE("the network's duration ends the federation, and tells what it cut short") {
    const Served served = federation("abN", 1, Time{100}, [](Federate& federate) {
        Transfers transfers(federate);
        if (federate.id() == 0) {
            federate.declare_channel(1, Time{10});
            federate.send(1, Time{100}, "", 0);
            transfers.start("a", "b", 99, 1);
            transfers.start("a", "c", 100, 2);
            CHECK(federate.advance() == Time{99});
            CHECK(take_all(transfers) == "ab1 ");
            CHECK(federate.advance() == never);
        } else {
            CHECK(std::isinf(federate.advance_seconds(1)));
            CHECK(!federate.receive());
            CHECK(federate.leave() == 1);
        }
    });
    CHECK(served.remainder.unfinished_federates == std::vector{1});
    CHECK(served.remainder.transfers_under_way == 1);
}

TEST_CASE("a transfer that is given up fails the federation, and is named") {
    const auto body = [](Federate& federate) { Transfers(federate).start("c", "e", 5000, FakeNetwork::doomed); };
    CHECK_THROWS_WITH(
        federation("Na", 1, never, body),
        ContainsSubstring("from c to e with tag 666, which federate 1 (a) started at 0 s, gave up at 5 ns"));
}
