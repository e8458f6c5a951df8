#include <fmsim/federate.h>
#include <fmsim/sim/federate.h>

#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/fake_job.h"

using namespace fmsim;
using namespace fmsim::sim;
using namespace std::chrono_literals;

namespace {

/// The federates are named a, b, c and so on, and leave when `body` returns.
void federation(int count, Protocol protocol, std::uint64_t seed, const std::function<void(Federate&)>& body) {
    test::run_endpoints(count, seed, [&](fm::Endpoint& endpoint) {
        Federate federate(endpoint, {std::string(1, static_cast<char>('a' + endpoint.rank())), protocol});
        body(federate);
        federate.leave();
    });
}

void send_text(Federate& federate, int to, Time time, const std::string& text) {
    federate.send(to, time, text.data(), text.size());
}

std::string receive_all(Federate& federate) {
    std::string text;
    while (const auto message = federate.receive())
        for (const std::byte byte : message->bytes) text += static_cast<char>(byte);
    return text;
}

}  // namespace

TEST_CASE("an idle federate wakes at each message's time, with ties by sender and then as sent") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    const auto seed = GENERATE(range(0, 10));
    federation(3, protocol, seed, [](Federate& federate) {
        if (federate.id() == 0) {
            CHECK(federate.advance() == 5us + Time{1});
            CHECK(receive_all(federate) == "b1b2c1c2");
            CHECK(federate.advance(1s) == 1s);
            CHECK(receive_all(federate) == "at its own event");
            CHECK(federate.advance() == 1h);
            CHECK(federate.advance() == 1h);  // A message that is not taken is not passed.
            CHECK(receive_all(federate) == "late");
            CHECK(federate.advance() == never);
            return;
        }
        const std::string name = federate.id() == 1 ? "b" : "c";
        federate.declare_channel(federate.find("a"), 1us);
        if (name == "c") send_text(federate, 0, 1h, "late");
        if (name == "b") federate.advance(3us);
        send_text(federate, 0, 5us + Time{1}, name + "1");
        send_text(federate, 0, 5us + Time{1}, name + "2");
        if (name == "b") send_text(federate, 0, federate.advance(1s - 1us) + 1us, "at its own event");
    });
}

TEST_CASE("federates see the same messages under either protocol and any timing") {
    const auto run = [](Protocol protocol, std::uint64_t seed) {
        std::vector<std::string> seen(4);
        federation(4, protocol, seed, [&](Federate& federate) {
            const int self = federate.id();
            std::minstd_rand random(self + 1);
            const auto lookahead = [&](int to) { return Time{1 + self * to}; };
            const auto pass_on = [&](const std::string& path) {
                const int to = (self + 1 + static_cast<int>(random() % 3)) % 4;
                send_text(federate, to, federate.now() + lookahead(to) + Time{random() % 3}, path + std::to_string(to));
            };
            for (int to = 0; to < 4; ++to)
                if (to != self) federate.declare_channel(to, lookahead(to));
            for (int i = 0; i < 5; ++i) pass_on("");
            while (federate.advance() != never) {
                const auto bytes = federate.receive().value().bytes;
                const std::string path(reinterpret_cast<const char*>(bytes.data()), bytes.size());
                seen[self] += std::to_string(federate.now().count()) + ":" + path + " ";
                if (path.size() < 20) pass_on(path);
            }
        });
        return seen[0] + seen[1] + seen[2] + seen[3];
    };
    const std::string expected = run(Protocol::window, 0);
    CHECK(std::ranges::count(expected, ':') == 4 * 5 * 20);
    for (std::uint64_t seed = 1; seed < 20; ++seed)
        CHECK(run(seed % 2 ? Protocol::null_message : Protocol::window, seed) == expected);
}

TEST_CASE("the others go on when a federate leaves early, and it counts what it missed") {
    federation(2, GENERATE(Protocol::window, Protocol::null_message), 1, [](Federate& federate) {
        federate.declare_channel(1 - federate.id(), 1ms);
        if (federate.id() == 0) {
            send_text(federate, 1, 10s, "last words");
            CHECK(federate.leave() == 3);
            CHECK_THROWS_WITH(send_text(federate, 1, 20s, ""), ContainsSubstring("the run is over"));
            return;
        }
        for (const Time time : {1s, 2s, 3s}) send_text(federate, 0, federate.advance(time) + 1ms, "anyone?");
        CHECK(federate.advance() == 10s);
        CHECK(receive_all(federate) == "last words");
    });
}

TEST_CASE("a federate's mistakes name both ends and change nothing") {
    federation(3, Protocol::automatic, 1, [](Federate& federate) {
        if (federate.id() == 1) CHECK(federate.advance() == 6ms);
        if (federate.id() != 0) return;
        CHECK_THROWS_WITH(federate.declare_channel(1, Time{0}), ContainsSubstring("at least 1 ps"));
        CHECK_THROWS_WITH(federate.declare_channel(3, 1ms), ContainsSubstring("no such federate"));
        CHECK_THROWS_WITH(federate.find("d"), ContainsSubstring("named \"d\""));
        federate.declare_channel(1, 1ms);
        federate.advance(5ms);
        const auto both_ends = ContainsSubstring("federate 0 (a) cannot send federate 1 (b)");
        CHECK_THROWS_WITH(send_text(federate, 1, 4ms, ""), both_ends && ContainsSubstring("in the past"));
        CHECK_THROWS_WITH(send_text(federate, 1, 6ms - Time{1}, ""), both_ends && ContainsSubstring("lookahead"));
        CHECK_THROWS_WITH(send_text(federate, 1, never, ""), both_ends && ContainsSubstring("limit"));
        CHECK_THROWS_WITH(send_text(federate, 2, 1s, ""), ContainsSubstring("no channel"));
        CHECK_THROWS_WITH(federate.declare_channel(2, 1ms), ContainsSubstring("fixed"));
        CHECK_THROWS_WITH(federate.advance(4ms), ContainsSubstring("in the past"));
        send_text(federate, 1, 6ms, "");
    });
}

TEST_CASE("federates must differ in name and agree on the protocol") {
    const auto join = [](const FederateOptions& first, const FederateOptions& second) {
        test::run_endpoints(2, 1, [&](fm::Endpoint& end) { Federate(end, end.rank() == 0 ? first : second).leave(); });
    };
    CHECK_THROWS_WITH(join({"x"}, {"x"}), "federate 0 (x) and federate 1 (x) have the same name");
    CHECK_THROWS_WITH(join({"", Protocol::window}, {"", Protocol::null_message}), ContainsSubstring("protocols"));
    CHECK_NOTHROW(join({}, {"", Protocol::null_message}));
}

TEST_CASE("seconds round to the nearest picosecond") {
    CHECK(from_seconds(0.1 + 0.2) == 300ms);
    CHECK(from_seconds(1.4e-12) == Time{1});
    CHECK(from_seconds(1.6e-12) == Time{2});
    CHECK(from_seconds(1e6 + 0.25) == 1'000'000s + 250ms);
    CHECK(from_seconds(INFINITY) == never);
    CHECK(to_seconds(never) == INFINITY);
    for (const double bad : {-1e-9, double{NAN}, 5e6}) CHECK_THROWS_AS(from_seconds(bad), FederateError);
}

TEST_CASE("rounding neither breaks the lookahead nor withholds the own event of a host that counts in doubles") {
    const double start = GENERATE(0.1, 1e6 / 3);
    const double delay = 1e-3 / 3;
    federation(2, Protocol::window, 1, [&](Federate& federate) {
        const int other = 1 - federate.id();
        federate.declare_channel(other, from_seconds(delay));
        if (federate.id() == 0) federate.send_seconds(other, federate.advance_seconds(start) + delay, nullptr, 0);
        for (int hop = 0; hop < 100; ++hop) {
            const double now = federate.advance_seconds(INFINITY);
            REQUIRE(federate.receive());
            const double own_event = now + (hop % 2) * 1e-4 / 7;
            REQUIRE(federate.advance_seconds(own_event) == own_event);
            REQUIRE_THROWS(federate.send_seconds(other, own_event + delay - 1e-8, nullptr, 0));
            federate.send_seconds(other, own_event + delay, nullptr, 0);
        }
    });
}

TEST_CASE("messages within one picosecond are granted as the doubles that were sent, in their order") {
    const double start = GENERATE(0.3, 1e6 / 3);
    const auto ulps_later = [&](int count) { return start + count * (std::nextafter(start, INFINITY) - start); };
    federation(3, GENERATE(Protocol::window, Protocol::null_message), 1, [&](Federate& federate) {
        if (federate.id() != 0) {
            federate.declare_channel(0, 1us);
            for (const int ulps : federate.id() == 1 ? std::vector{4, 3, 1} : std::vector{3, 0}) {
                const std::string text = std::to_string(federate.id());
                federate.send_seconds(0, ulps_later(ulps), text.data(), text.size());
            }
            return;
        }
        const std::vector<std::string> expected{"2", "1", "", "12", "1"};
        for (int ulps = 0; ulps < 5; ++ulps) {
            REQUIRE(federate.advance_seconds(ulps <= 2 ? ulps_later(2) : INFINITY) == ulps_later(ulps));
            CHECK(receive_all(federate) == expected[ulps]);
        }
        CHECK(federate.advance_seconds(INFINITY) == INFINITY);
    });
}

TEST_CASE("a host that steps by its lookahead has each step's input at that step's grant") {
    const auto [step, first] = GENERATE(table<double, double>(
        {{1.0 / 60, 0}, {0.1, 4e7}, {1e-6 / 3, 0}, {2e-9 / 3, 1e13}, {1e-9, 1e15}, {2.6e-12, 0}, {1e-12, 1e9}}));
    CAPTURE(step, first);
    federation(2, GENERATE(Protocol::window, Protocol::null_message), 1, [step = step, first = first](Federate& host) {
        host.declare_channel(1 - host.id(), from_seconds(step));
        int on_time = 0;
        for (int k = 0; k <= 300; ++k) {
            const double now = (first + k) * step;
            on_time += host.advance_seconds(now) == now && host.receive() && !host.receive();
            host.send_seconds(1 - host.id(), (first + k + 1) * step, nullptr, 0);
        }
        CHECK(on_time == 300);
    });
}

TEST_CASE("hosts with double time run their events in one order on any number of federates") {
    // Sums of these differ in their last digits with the order of the terms, so near ties are everywhere.
    static constexpr std::array delays{0.1 / 3, 0.2 / 3, 0.1, 0.1 + 1e-13};
    constexpr int entities = 12;
    const double start = GENERATE(0.0, 2e5 / 3);
    using Event = std::tuple<double, int, int, int>;  // Time, sender, the sender's count, receiver.
    const auto run = [&](int count, Protocol protocol) {
        std::vector<std::vector<Event>> seen(entities);
        federation(count, protocol, count, [&](Federate& federate) {
            for (int to = 0; to < count; ++to)
                if (to != federate.id()) federate.declare_channel(to, from_seconds(delays[0]));
            std::set<Event> queue;
            for (int entity = federate.id(); entity < entities; entity += count)
                queue.emplace(start, entity, 0, entity);
            for (double now = 0; now != INFINITY;) {
                now = federate.advance_seconds(queue.empty() ? INFINITY : std::get<0>(*queue.begin()));
                while (const auto message = federate.receive()) {
                    std::array<int, 3> ids{};
                    std::memcpy(ids.data(), message->bytes.data(), sizeof ids);
                    queue.emplace(now, ids[0], ids[1], ids[2]);
                }
                while (!queue.empty() && std::get<0>(*queue.begin()) == now) {
                    const Event event = queue.extract(queue.begin()).value();
                    const int self = std::get<3>(event);
                    seen[self].push_back(event);
                    const auto sent = static_cast<int>(seen[self].size());
                    if (now > start + 4) continue;
                    const std::array ids{self, sent, (self + std::get<1>(event) + sent) % entities};
                    const double time = now + delays[(self + sent) % delays.size()];
                    if (ids[2] % count == federate.id())
                        queue.emplace(time, ids[0], ids[1], ids[2]);
                    else
                        federate.send_seconds(ids[2] % count, time, ids.data(), sizeof ids);
                }
            }
        });
        return seen;
    };
    const auto expected = run(1, Protocol::window);
    CHECK(expected[0].size() > 20);
    for (int count = 2; count <= 4; ++count)
        for (const Protocol protocol : {Protocol::window, Protocol::null_message})
            CHECK((run(count, protocol) == expected));
}

TEST_CASE("a grant in seconds covers every picosecond that its double stands for") {
    // Here a double has steps of 116 ps, and the sender's window is far shorter.
    constexpr Time start = 1'000'000s;
    federation(2, GENERATE(Protocol::window, Protocol::null_message), 1, [&](Federate& federate) {
        if (federate.id() == 0) {
            federate.declare_channel(1, Time{5});
            for (int i = 0; i < 100; ++i) federate.send(1, federate.advance(start + Time{7 * i}) + Time{5}, nullptr, 0);
            return;
        }
        int received = 0;
        for (double last = 0, now = 0; (now = federate.advance_seconds(INFINITY)) != INFINITY; last = now) {
            CHECK(now > last);
            while (federate.receive()) ++received;
        }
        CHECK(received == 100);
    });
}

TEST_CASE("a lookahead that a double cannot tell from none is an error, not another order") {
    const auto send_from = [](double now, double time) {
        federation(2, Protocol::window, 1, [&](Federate& federate) {
            if (federate.id() == 1) return void(federate.advance_seconds(time));
            federate.declare_channel(1, Time{1});
            federate.advance_seconds(now);
            federate.send_seconds(1, time, nullptr, 0);
        });
    };
    CHECK_THROWS_WITH(send_from(1e6, 1e6 + 1e-12), ContainsSubstring("not after its own time"));
    CHECK_THROWS_WITH(send_from(0.6e-12, 1.4e-12), ContainsSubstring("declare a longer one"));
    CHECK_NOTHROW(send_from(0.6e-12, 1.6e-12));
}

TEST_CASE("the C interface runs alone, and reports a refusal") {
    fmsim_federate* federate = nullptr;
    REQUIRE(fmsim_federate_join("only", FMSIM_SYNC_AUTO, &federate) == FMSIM_OK);
    CHECK(fmsim_federate_id(federate) == 0);
    CHECK(fmsim_federate_count(federate) == 1);
    fmsim_time granted = 0;
    CHECK(fmsim_federate_advance(federate, 42, &granted) == FMSIM_OK);
    CHECK(granted == 42);
    CHECK(fmsim_federate_now(federate) == 42);
    CHECK(fmsim_federate_send(federate, 1, 50, "", 0) == FMSIM_REFUSED);
    CHECK_THAT(fmsim_last_error(), ContainsSubstring("federate 0 (only) cannot send federate 1"));
    CHECK(fmsim_federate_advance(federate, FMSIM_NEVER, &granted) == FMSIM_OK);
    CHECK(granted == FMSIM_NEVER);
    CHECK(fmsim_federate_leave(federate, nullptr) == FMSIM_OK);
}
