// Ultra Ethernet's parts, against values worked out by hand.
#include <algorithm>
#include <cmath>
#include <set>

#include "models/transport/uet/nscc.h"
#include "models/transport/uet/uet.h"
#include "tests/models/key_values.h"
#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t payload = 4096, full = payload + 64;

class Bench final : public Context {
public:
    Bench() { clock_ = &time; }
    sim::Random& random() override { return random_; }
    double log(double) const override { throw std::logic_error("not needed"); }
    double pow(double, double) const override { throw std::logic_error("not needed"); }
    double cbrt(double) const override { throw std::logic_error("not needed"); }
    void count(std::uint32_t, std::uint64_t) override {}

    Time time = 1us;

private:
    sim::Random random_{1, 0};
};

/// NSCC where its constants need no scaling: 100 Gbps and 12 us, with packets of 1,000 bytes and a target of 9 us.
struct NsccBench {
    explicit NsccBench(double first_window) : values(values_of(keys, {{"initial_window", {first_window}}})) {
        connection.payload_bytes = 1000;
        connection.line_rate = gbps(100);
        connection.base_rtt = connection.network_rtt = 12us;
        connection.switches_trim = true;
        control.on_start(connection, bench);
    }
    void ack(std::uint64_t bytes, Time delay, bool marked = false, std::uint64_t in_flight = 0) {
        control.on_ack(connection,
                       {.newly_acked_bytes = bytes,
                        .rtt = 12us + delay,
                        .marked = marked,
                        .hops = {},
                        .bytes_in_flight = in_flight},
                       bench);
    }
    void lose(LostPacket::Cause cause, std::uint64_t in_flight = 0) {
        control.on_lost_packet(connection, {cause, 1000, 12us, in_flight}, bench);
    }

    const std::vector<Key> keys = uet::Nscc::keys();
    const std::vector<Value> values;
    uet::Nscc control{Settings(keys, values)};
    Connection connection;
    Bench bench;
};

bool is_near(double value, double wanted) { return std::abs(value - wanted) < 1e-6 * wanted; }

}  // namespace

TEST_CASE("a UET scoreboard and receiver agree with sets of numbers") {
    sim::Random random(GENERATE(1, 2, 3), 0);
    uet::Scoreboard board;
    uet::Arrivals arrivals;
    std::set<std::uint64_t> lost;
    std::map<std::uint64_t, Time> outstanding;
    std::vector<std::uint64_t> under_way;
    std::uint64_t sent = 0;
    for (Time now{}; now < Time{20'000}; ++now) {
        if (random.chance(0.5) && (!lost.empty() || sent - arrivals.in_order() < 1000)) {
            const std::uint64_t number = lost.empty() ? sent++ : lost.extract(lost.begin()).value();
            if (board.has_lost()) REQUIRE(board.lowest_lost() == number);
            board.on_send(number, {now, 0, 0, full});
            outstanding[number] = now;
            under_way.push_back(number);
        } else if (!under_way.empty()) {
            std::swap(under_way[random.below(under_way.size())], under_way.back());
            const std::uint64_t number = under_way.back();
            under_way.pop_back();
            outstanding.erase(number);
            if (random.chance(0.2)) {
                lost.insert(number);
                board.on_loss(number);
            } else {
                REQUIRE(!arrivals.has(number));
                arrivals.add(number, payload);
                uet::Report report = arrivals.report(random.below(uet::word_of(sent) + 1));
                report.answered = static_cast<std::int32_t>(number - arrivals.in_order());
                REQUIRE(board.on_report(arrivals.in_order(), report) == full);
            }
        }
        const auto oldest = std::ranges::min_element(outstanding, {}, [](const auto& each) { return each.second; });
        const bool agrees = board.oldest() == (outstanding.empty() ? std::nullopt : std::optional(oldest->first)) &&
                            board.bytes_in_flight() == outstanding.size() * full &&
                            board.lost_bytes() == lost.size() * full;
        if (!agrees) FAIL("step " << now.count());
    }
    CHECK(arrivals.in_order() > 5000);
}

TEST_CASE("NSCC's window follows its rules") {
    NsccBench nscc(20'000);
    const double& window = nscc.connection.window;
    SECTION("it starts at 1.5 times the pipe, which shrinks to the flow's own") {
        NsccBench unset(0);
        CHECK(is_near(unset.connection.window, 225'000));
        unset.connection.base_rtt = 4us;
        unset.ack(1000, -10us);
        CHECK(is_near(unset.connection.window, 75'000));
    }
    SECTION("proportional increase, applied after eight packets") {
        nscc.ack(8000, 3us);
        CHECK(window == 20'000);
        nscc.ack(2000, 3us);
        CHECK(is_near(window, 20'000 + 4.0 * 1000 * 10'000 * 6 / 12 / 20'000));
    }
    SECTION("fair increase, and a little more in each round trip") {
        nscc.bench.time += 13us;
        nscc.ack(1000, 9us);
        CHECK(is_near(window, 20'000 + 5.0 * 1000 * 1000 / 20'000 + 150));
    }
    SECTION("fast increase after a window without delay") {
        nscc.ack(21'000, 900ns);
        nscc.ack(1000, 0us);
        CHECK(is_near(window, 20'000 + 22'000 / 4.0));
    }
    SECTION("a mark without delay changes nothing") {
        nscc.ack(10'000, 8us, true);
        CHECK(window == 20'000);
    }
    SECTION("marks with delay cut by the average, once in a round trip") {
        nscc.bench.time += 12us;
        nscc.ack(0, 960us, true);
        CHECK(is_near(window, 20'000 * (1 - 0.8 * 3 / 12) + 150));
        nscc.ack(0, 960us, true);
        CHECK(is_near(window, 16'150));
    }
    SECTION("a loss takes its size off, but not a trim at the last hop under credits") {
        nscc.connection.has_credits = true;
        nscc.lose(LostPacket::Cause::dropped);
        nscc.lose(LostPacket::Cause::trimmed);
        nscc.lose(LostPacket::Cause::trimmed_at_last_hop);
        CHECK(window == 18'000);
    }
    SECTION("quick adapt falls to what a period delivered, and passes over what was in flight") {
        nscc.ack(1000, 5us, true);
        nscc.ack(5000, 5us, true);
        nscc.bench.time += 22us;
        nscc.lose(LostPacket::Cause::trimmed, 1500);
        CHECK(window == 5000);
        nscc.lose(LostPacket::Cause::trimmed);
        nscc.lose(LostPacket::Cause::trimmed);
        CHECK(window == 5000);
        nscc.lose(LostPacket::Cause::trimmed);
        CHECK(window == 4000);
    }
    SECTION("quick adapt never raises it") {
        nscc.ack(1000, 5us, true);
        nscc.ack(25'000, 5us, true);
        nscc.bench.time += 22us;
        nscc.lose(LostPacket::Cause::trimmed);
        CHECK(window == 20'000);
    }
}

TEST_CASE("UET's path selectors follow their rules") {
    using enum uet::Spraying::Kind;
    using uet::Fate;
    Bench bench;
    uet::PathSelector selector;
    uet::Spraying spraying{oblivious, 16};
    const auto draw = [&](std::size_t count) {
        std::vector<int> drawn(count);
        for (int& entropy : drawn) entropy = selector.next(spraying, bench);
        return drawn;
    };
    const auto learn = [&](int entropy, Fate fate) {
        selector.learn(spraying, static_cast<std::uint16_t>(entropy), fate, bench.time);
    };
    const auto kinds = [](const std::vector<int>& drawn) { return std::set(drawn.begin(), drawn.end()); };
    SECTION("oblivious uses each value once in a pass, whatever it hears") {
        learn(3, Fate::trimmed);
        for (int pass = 0; pass < 5; ++pass) CHECK(kinds(draw(16)).size() == 16);
    }
    SECTION("bitmap skips a trimmed path for four passes") {
        spraying.kind = bitmap;
        learn(3, Fate::trimmed);
        CHECK(!kinds(draw(4 * 15 - 1)).contains(3));
        CHECK(kinds(draw(17)).contains(3));
    }
    SECTION("mixed first reuses all that came back good") {
        spraying.kind = mixed;
        for (const int entropy : {9, 2, 9, 4, 1, 1, 7, 8, 0, 5}) learn(entropy, Fate::good);
        learn(6, Fate::marked);
        CHECK(draw(10) == std::vector{9, 2, 9, 4, 1, 1, 7, 8, 0, 5});
        CHECK(kinds(draw(15)).size() == 15);
    }
    SECTION("REPS keeps the last eight, and after a failure draws no others for 10 ms") {
        spraying = {reps, 1024};
        for (int entropy = 0; entropy < 10; ++entropy) learn(entropy, Fate::good);
        CHECK(draw(8) == std::vector{2, 3, 4, 5, 6, 7, 8, 9});
        learn(5, Fate::failed);
        CHECK(kinds(draw(50)) == std::set{2, 3, 4, 6, 7, 8, 9});
        bench.time += 11ms;
        learn(0, Fate::marked);
        CHECK(kinds(draw(50)).size() > 40);
    }
}
