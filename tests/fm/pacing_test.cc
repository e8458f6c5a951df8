// How much can be on its way, under schedules that no timing could rescue. Rank 0 sends, and the others take turns on
// the same thread.
#include <functional>

#include "fm/shm/shm_transport.h"
#include "tests/support/catch.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mebibyte = 1 << 20;

/// Lets other ranks run whenever this one polls.
class Cooperative final : public Transport {
public:
    Cooperative(std::unique_ptr<Transport> inner, const std::function<void()>& others)
        : inner_(std::move(inner)), others_(others) {}
    std::string_view name() const override { return inner_->name(); }
    std::size_t max_frame_bytes() const override { return inner_->max_frame_bytes(); }
    std::size_t frame_bytes_for(int to) override { return inner_->frame_bytes_for(to); }
    bool try_send(int to, const Frame& frame) override { return inner_->try_send(to, frame); }
    bool flush() override { return inner_->flush(); }
    bool poll(Receiver& receiver) override {
        others_();
        inner_->poll(receiver);
        return true;
    }

private:
    std::unique_ptr<Transport> inner_;
    const std::function<void()>& others_;
};

struct Ranks {
    explicit Ranks(int count) {
        std::vector<std::unique_ptr<AddressedTransport>> transports;
        std::vector<std::string> addresses;
        for (int rank = 0; rank < count; ++rank)
            addresses.push_back(transports.emplace_back(open_shm_transport(10s))->address());
        for (int rank = 0; rank < count; ++rank) {
            transports[rank]->connect(rank, addresses);
            std::unique_ptr<Transport> transport = std::move(transports[rank]);
            if (rank == 0) transport = std::make_unique<Cooperative>(std::move(transport), others);
            endpoints.push_back(make_endpoint(rank, count, std::move(transport)));
        }
    }
    Endpoint& operator[](int rank) { return *endpoints[rank]; }

    std::function<void()> others;
    std::vector<std::unique_ptr<Endpoint>> endpoints;
};

TEST_CASE("a sender that never has to wait for its transport still takes its replies") {
    const std::vector<std::byte> data(64 << 10);
    Ranks ranks(2);
    ranks.others = [&] { ranks[1].extract(); };
    std::size_t pending = 0;
    ranks[1].set_handler(0, [&](Message& message) { ranks[1].send(0, 0, message.unread()); });
    ranks[0].set_handler(0, [&](Message&) { pending -= data.size(); });
    std::size_t most = 0;
    for (int number = 0; number < 1000; ++number) {
        most = std::max(most, pending += data.size());
        ranks[0].send(1, 0, data);
        ranks.others();
    }
    while (pending > 0) ranks[0].wait();
    REQUIRE(most <= 8 * mebibyte + data.size());
}

TEST_CASE("a slow rank at the end of a chain of handlers holds back the first") {
    const int count = GENERATE(3, 5), last = count - 1;
    const std::vector<std::byte> data(64 << 10);
    Ranks ranks(count);
    int turns = 0;
    ranks.others = [&] {
        for (int rank = 1; rank < last; ++rank) ranks[rank].extract();
        if (++turns % 50 == 0) ranks[last].extract(1);
    };
    std::size_t pending = 0;
    for (int rank = 1; rank < last; ++rank)
        ranks[rank].set_handler(0, [&, rank](Message& message) { ranks[rank].send(rank + 1, 0, message.unread()); });
    ranks[last].set_handler(0, [&](Message&) { pending -= data.size(); });
    std::size_t most = 0;
    for (int number = 0; number < 1000; ++number) {
        most = std::max(most, pending += data.size());
        ranks[0].send(1, 0, data);
    }
    while (pending > 0) ranks[0].extract();
    REQUIRE(most <= 8 * mebibyte + data.size());
}

TEST_CASE("a slow rank holds back a sender whose messages a relay first passes on to itself") {
    const std::vector<std::byte> data(64 << 10);
    Ranks ranks(3);
    int turns = 0;
    ranks.others = [&] {
        ranks[1].extract();
        if (++turns % 50 == 0) ranks[2].extract(1);
    };
    std::size_t pending = 0, most = 0;
    ranks[1].set_handler(0, [&](Message& message) { ranks[1].send(1, 1, message.unread()); });
    ranks[1].set_handler(1, [&](Message& message) { ranks[1].send(2, 0, message.unread()); });
    ranks[2].set_handler(0, [&](Message&) { pending -= data.size(); });
    for (int number = 0; number < 1000; ++number) {
        most = std::max(most, pending += data.size());
        ranks[0].send(1, 0, data);
    }
    REQUIRE(most <= 16 * mebibyte);
}

TEST_CASE("handlers that keep a flood going round for ever hold up no sender") {
    const std::vector<std::byte> data(mebibyte);
    Ranks ranks(3);
    ranks.others = [&] {
        for (const int rank : {1, 2}) ranks[rank].extract();
    };
    int received = 0;
    ranks[1].set_handler(1, [&](Message&) { ++received; });
    for (const int rank : {1, 2})
        ranks[rank].set_handler(0, [&, rank](Message&) { ranks[rank].send(3 - rank, 0, data); });
    for (int number = 0; number < 24; ++number) ranks[0].send(1, 0);
    for (int number = 0; number < 20; ++number) ranks[0].send(1, 1, data);
    while (received < 20) ranks[0].extract();
    REQUIRE(ranks[2].counters(1).messages_received > 24);
}

TEST_CASE("a probe finds a message behind any amount that is not handled") {
    const std::vector<std::byte> data(mebibyte);
    Ranks ranks(2);
    ranks.others = [&] { ranks[1].probe(0, 1); };
    for (int number = 0; number < 20; ++number) ranks[0].send(1, 0, data);
    ranks[0].send(1, 1);
    ranks[0].flush();
    REQUIRE(ranks[1].probe(0, 1).has_value());
    REQUIRE(ranks[1].counters(0).messages_received == 0);
}

}  // namespace
}  // namespace fmsim::fm
