// The parts of the messaging layer that need no second process.
#include <thread>
#include <utility>

#include "fm/clock.h"
#include "fm/job/fields.h"
#include "fm/resequencer.h"
#include "fm/shm/shm_transport.h"
#include "fm/wire.h"
#include "fm/yield_policy.h"
#include "tests/support/catch.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

/// Delivers given frames from rank 1.
class Playback final : public Transport {
public:
    explicit Playback(std::vector<std::string> frames) : frames_(std::move(frames)) {}
    std::string_view name() const override { return "playback"; }
    std::size_t max_frame_bytes() const override { return 64; }
    bool try_send(int, const Frame&) override { return true; }
    bool flush() override { return true; }
    bool poll(Receiver& receiver) override {
        for (const std::string& frame : std::exchange(frames_, {}))
            receiver.on_frame(1, std::as_bytes(std::span(frame)));
        return false;
    }

private:
    std::vector<std::string> frames_;
};

std::string frame(const FrameHeader& header, const std::string& payload = {}) {
    return std::string(text_of(bytes_of(header))) + payload;
}

TEST_CASE("frames of protocol version 4 are understood") {
    using namespace std::string_literals;
    const std::string first = "\0\0\0\0\4\0\0\0\0\0\0\0\0\0\0\0\5\0\0\0\3\0\0\0\x09\0\0\0\xff\xff\xff\xffhel"s,
                      rest = "\5\0\0\0\3\0\1\0\0\0\0\0\0\0\0\0lo"s;
    const auto endpoint = make_endpoint(0, 2, std::make_unique<Playback>(std::vector{first, rest}));
    endpoint->set_handler(3, [](Message& message) {
        REQUIRE(text_of(message.unread()) == "hello");
        REQUIRE(message.envelope().src_id == 9);
        REQUIRE(message.envelope().dest_id == -1);
    });
    endpoint->set_handler(4, [](Message& message) { REQUIRE(message.unread().empty()); });
    REQUIRE(endpoint->extract() == 16 + 21);
}

TEST_CASE("a frame that breaks the protocol fails the job and names its sender") {
    using Frames = std::vector<std::string>;
    const Frames frames = GENERATE(
        Frames{"short"}, Frames{frame({.length = 1}, "ab")},
        Frames{frame({.length = 2}, "a"), frame({.length = 2, .kind = FrameKind::continuation}, "bc")},
        Frames{frame({.length = 2'000'000'000})}, Frames{frame({.kind = FrameKind::continuation})},
        Frames{frame({.length = 2}, "a"), frame({.length = 1}, "b")},
        Frames{frame({.handler = 99, .kind = FrameKind::barrier})}, Frames{frame({.kind = FrameKind::fence_reply})},
        Frames{frame({.kind = FrameKind::room_grant})}, Frames{frame({.kind = FrameKind::room_grant, .src_id = 5})},
        Frames{frame({.kind = FrameKind::clear_to_send})}, Frames{frame({.kind = FrameKind{77}})});
    const auto endpoint = make_endpoint(0, 2, std::make_unique<Playback>(frames));
    endpoint->set_handler(0, [](Message&) {});
    REQUIRE_THROWS_WITH(endpoint->extract(), ContainsSubstring("rank 1 is lost"));
    REQUIRE_THROWS_AS(endpoint->probe(1), JobFailed);
    REQUIRE_THROWS_AS(endpoint->send(1, 0), JobFailed);
}

TEST_CASE("a shared-memory poll takes a bounded amount from each peer, and a full peer holds up no other") {
    struct Counter final : Receiver {
        void on_frame(int source, ByteView) noexcept override { ++frames[source]; }
        std::array<int, 3> frames = {};
    } counter;
    std::vector<std::unique_ptr<AddressedTransport>> ranks;
    std::vector<std::string> addresses;
    for (int rank = 0; rank < 3; ++rank) addresses.push_back(ranks.emplace_back(open_shm_transport(10s))->address());
    for (int rank = 0; rank < 3; ++rank) ranks[rank]->connect(rank, addresses);

    const std::vector<std::byte> bytes(GENERATE(16, 5000));
    const ByteView part(bytes);
    const Frame one{{&part, 1}, part.size()};
    int flood = 0;
    while (ranks[1]->try_send(0, one)) ++flood;
    REQUIRE(flood < 2000);
    REQUIRE(ranks[1]->try_send(2, one));
    REQUIRE(ranks[2]->try_send(0, one));
    ranks[0]->poll(counter);
    REQUIRE(counter.frames[2] == 1);
    while (ranks[0]->poll(counter)) {
    }
    REQUIRE(counter.frames[1] == flood);
}

TEST_CASE("receives that complete out of turn wait only for their own source") {
    Resequencer<char> order;
    std::string used;
    const auto add = [&](int source, int sequence, char item) {
        order.add(source, sequence, item, [&](char in_turn) { used += in_turn; });
    };
    add(0, 2, 'c');
    add(0, 1, 'b');
    add(3, 0, 'X');
    REQUIRE(used == "X");
    add(0, 0, 'a');
    add(0, 3, 'd');
    REQUIRE(used == "Xabcd");
}

TEST_CASE("the clock keeps the system's time, with the TSC and without") {
    const bool use_tsc = GENERATE(false, true) && has_invariant_tsc();
    const auto system_time = [] { return std::chrono::steady_clock::now().time_since_epoch(); };
    Clock clock(use_tsc);
    for (int reading = 0; reading < 3; ++reading) {
        std::this_thread::sleep_for(25ms);
        const auto before = system_time(), now = clock.now(), after = system_time();
        REQUIRE(now > before - 1ms);
        REQUIRE(now < after + 1ms);
    }
    REQUIRE(clock.reads_tsc() == use_tsc);
}

TEST_CASE("yields that keep coming back late are given up, but not those that get a fair share of a core") {
    // Ten seconds of waits of 5 us each, in which every `period`th yield loses a time slice.
    const auto shares = [](int period) {
        YieldPolicy policy;
        std::chrono::nanoseconds now = 1s, lost = {}, barred = {};
        for (int yields = 0; now < 11s;) {
            const bool allowed = policy.allows(now), late = allowed && ++yields % period == 0;
            const std::chrono::nanoseconds taken = late ? 3ms : 5us;
            if (allowed) policy.note_yield(now, now + taken);
            if (!allowed) barred += taken;
            if (late) lost += taken;
            now += taken;
        }
        return std::pair(lost / 10.0s, barred / 10.0s);
    };
    REQUIRE(shares(8).first < 0.01);
    REQUIRE(shares(600).second == 0);
}

}  // namespace
}  // namespace fmsim::fm
