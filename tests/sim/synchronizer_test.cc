#include <algorithm>
#include <cstring>
#include <queue>
#include <random>

#include "tests/support/catch.h"
#include "tests/support/fake_job.h"

using namespace fmsim;
using namespace fmsim::sim;
using namespace std::chrono_literals;

namespace {

/// Catch2's macros are too slow for a check on every event.
void expect(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(what);
}

struct Token {
    Time time;
    std::uint64_t seed;
    std::int64_t hops_left;
    bool operator<(const Token& other) const { return time > other.time; }
};

using Lookaheads = std::vector<std::vector<Neighbour>>;

/// Sparse, one-way and uneven, with ranks that have no channel.
Lookaheads random_lookaheads(int ranks, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    Lookaheads result(ranks);
    const auto density = 1 + random() % 4;
    for (int from = 0; from < ranks; ++from)
        for (int to = 0; to < ranks; ++to)
            if (from != to && random() % 4 < density) result[from].push_back({to, Time{1 << random() % 8}});
    return result;
}

/// What all ranks of a test see at once, as they share one thread.
struct Observed {
    std::int64_t batches_in_transit = 0;
    std::int64_t events = 0;
    std::vector<std::vector<std::pair<Time, Time>>> round_ends;
};

/// Passes tokens about at random, and checks every clause of the synchronizer's contract on the way.
class TokenPasser : public Participant {
public:
    TokenPasser(Team& team, Protocol protocol, std::vector<Neighbour> neighbours, Time longest_step, Observed& observed)
        : neighbours_(std::move(neighbours)),
          observed_(observed),
          rank_(team.rank()),
          sync_(team.synchronize(protocol, *this, neighbours_, Time{0}, longest_step)) {}

    void add(const Token& token) { tokens_.push(token); }
    Time granted() const { return granted_; }

    /// Wants a pause from the request with this number on.
    Grant run_round(Time limit, int pause_from = std::numeric_limits<int>::max()) {
        for (int requests = 0;; ++requests) {
            in_request_ = true;
            const Grant grant = sync_->request(limit, requests >= pause_from);
            in_request_ = false;
            expect(grant.before >= granted_ && grant.before <= limit && grant.before != never, "grant out of range");
            granted_ = grant.before;
            if (grant.ends_round) {
                expect(next_event_time() >= grant.before, "an event was left before the round's end");
                expect(next_event_time() >= grant.next_anywhere, "next_anywhere is too late");
                expect(latest_run_ < grant.before, "an event ran after the round's end");
                observed_.round_ends[rank_].emplace_back(grant.before, grant.next_anywhere);
                return grant;
            }
            while (next_event_time() < granted_) run_next();
        }
    }

    void receive(int /*from*/, std::span<const std::byte> batch) override {
        expect(in_request_, "a batch came outside a request");
        Token token{};
        std::memcpy(&token, batch.data(), sizeof(token));
        expect(token.time >= granted_, "an event came from the past");
        --observed_.batches_in_transit;
        tokens_.push(token);
    }

    Time next_event() override { return next_event_time(); }

private:
    Time next_event_time() const { return tokens_.empty() ? never : tokens_.top().time; }

    void run_next() {
        Token token = tokens_.top();
        tokens_.pop();
        latest_run_ = token.time;
        ++observed_.events;
        if (token.hops_left-- == 0) return;
        std::minstd_rand random(static_cast<std::uint32_t>(token.seed));
        token.seed = random();
        const auto kind = random() % 16;
        token.time += kind == 0 ? 1h : Time{kind < 8 ? 0 : random() % 100};
        if (neighbours_.empty() || random() % 3 == 0) return tokens_.push(token);
        const Neighbour& to = neighbours_[random() % neighbours_.size()];
        token.time += to.lookahead;
        ++observed_.batches_in_transit;
        sync_->send(to.rank, token.time, std::as_bytes(std::span(&token, 1)));
    }

    std::vector<Neighbour> neighbours_;
    Observed& observed_;
    int rank_;
    std::priority_queue<Token> tokens_;
    Time granted_{0};
    Time latest_run_{-1};
    bool in_request_ = false;
    std::unique_ptr<Synchronizer> sync_;
};

struct Idle : Participant {
    void receive(int /*from*/, std::span<const std::byte> /*batch*/) override {}
    Time next_event() override { return next; }
    Time next = never;
};

Bytes block_of(int rank, std::size_t length) {
    Bytes block(length);
    for (std::size_t i = 0; i < length; i += 97) block[i] = static_cast<std::byte>(i + rank + 1);
    return block;
}

}  // namespace

TEST_CASE("a team's exchanges deliver every rank's block") {
    const int ranks = GENERATE(1, 2, 3, 7, 8);
    const auto length = [&](int rank) -> std::size_t { return rank == 1 && ranks == 2 ? 9 << 20 : rank * 1001; };
    const auto run = GENERATE(&test::run_ranks, &test::run_among_others);
    run(ranks, 5, [&](Team& team) {
        std::vector<Bytes> all;
        for (int rank = 0; rank < ranks; ++rank) all.push_back(block_of(rank, length(rank)));
        Bytes block = block_of(team.rank(), 5000 + team.rank());
        team.broadcast(block);
        CHECK((block == block_of(0, 5000)));
        CHECK((team.gather(all[team.rank()]) == (team.rank() == 0 ? all : std::vector<Bytes>{})));
        CHECK((team.all_gather(all[team.rank()]) == all));
    });
}

TEST_CASE("a team of some ranks refuses a list that cannot be right") {
    test::run_endpoints(3, 1, [](fm::Endpoint& endpoint) {
        if (endpoint.rank() != 1) return;
        CHECK_THROWS_WITH(Team(endpoint, {1, 3}, "Team"), "there is no rank 3 in a job of 3");
        CHECK_THROWS_WITH(Team(endpoint, {1, 2, 1}, "Team"), "rank 1 is listed twice");
        CHECK_THROWS_WITH(Team(endpoint, {2, 0}, "Team"), ContainsSubstring("rank 1 is not one of the ranks [2, 0]"));
        CHECK_THROWS_AS(endpoint.barrier_among(std::vector{1, 3}), fm::Error);
        CHECK_THROWS_AS(endpoint.barrier_among(std::vector{1, 1}), fm::Error);
        CHECK_THROWS_AS(endpoint.barrier_among({}), fm::Error);
        CHECK(Team(endpoint, std::vector{1}, "Team").job_rank(0) == 1);
    });
    const auto each_first = [](fm::Endpoint& endpoint) {
        Team(endpoint, {endpoint.rank(), 1 - endpoint.rank()}, "Team");
    };
    CHECK_THROWS_WITH(test::run_endpoints(2, 1, each_first), ContainsSubstring("deadlock"));
}

TEST_CASE("barriers among overlapping sets of ranks wait for their members, and for what those have sent") {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        const int ranks = 2 + static_cast<int>(seed % 7);
        constexpr int barriers = 12;
        std::vector<int> entered(barriers);
        REQUIRE_NOTHROW(test::run_endpoints(ranks, seed, [&](fm::Endpoint& endpoint) {
            std::vector<int> heard(barriers);
            endpoint.set_handler(0, [&](fm::Message& message) { ++heard[message.envelope().src_id]; });
            endpoint.barrier();
            std::mt19937_64 common(seed);
            for (int barrier = 0; barrier < barriers; ++barrier) {
                const bool of_all = barrier % 4 == 3;
                std::vector<int> members;
                for (int rank = 0; rank < ranks; ++rank)
                    if (of_all || common() % 3 != 0)
                        members.insert(members.begin() + static_cast<int>(common() % (members.size() + 1)), rank);
                if (std::ranges::count(members, endpoint.rank()) == 0) continue;
                // Those that are left out must have this by the next barrier of all.
                for (int to = 0; to < ranks; ++to) endpoint.send(to, 0, {}, barrier);
                ++entered[barrier];
                of_all ? endpoint.barrier() : endpoint.barrier_among(members);
                expect(entered[barrier] == std::ssize(members), "a barrier did not wait for a member");
                for (int past = of_all ? 0 : barrier; past <= barrier; ++past)
                    expect(heard[past] == entered[past], "a barrier overtook a message");
            }
        }));
    }
}

TEST_CASE("the fake job reports a rank's exception and a deadlock") {
    const auto rank_one = [](const std::function<void()>& instead) {
        test::run_ranks(3, 1, [&](Team& team) { team.rank() == 1 ? instead() : void(team.all_gather({})); });
    };
    CHECK_THROWS_WITH(rank_one([] { throw std::runtime_error("the cause"); }), "the cause");
    CHECK_THROWS_WITH(rank_one([] {}), ContainsSubstring("deadlock"));
}

TEST_CASE("both protocols keep the contract under hostile timing, limits and pauses") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    constexpr int rounds = 8;
    constexpr int hops = 30;
    for (std::uint64_t seed = 0; seed < 105; ++seed) {
        const int ranks = 1 + static_cast<int>(seed % 7);
        CAPTURE(protocol, seed, ranks);
        const auto lookaheads = random_lookaheads(ranks, seed);
        Observed observed;
        observed.round_ends.resize(ranks);
        const auto run = seed % 3 == 0 ? test::run_among_others : test::run_ranks;
        REQUIRE_NOTHROW(run(ranks, seed, [&](Team& team) {
            TokenPasser passer(team, protocol, lookaheads[team.rank()], seed % 2 ? 1s : Time{500}, observed);
            std::mt19937_64 common(seed);
            for (int round = 0; round < rounds; ++round) {
                const Time start = passer.granted();
                passer.add({start + Time{team.rank() * (round % 3)}, common() + team.rank(), hops});
                const Time limit = common() % 2 ? never : start + Time{1 + common() % 1000};
                const bool pauses = static_cast<int>(common() % (ranks + 1)) == team.rank();
                const auto pause_from = static_cast<int>(common() % 6);
                const Grant end = pauses ? passer.run_round(limit, pause_from) : passer.run_round(limit);
                expect(end.before > start, "a round made no progress");
            }
            expect(passer.run_round(never).next_anywhere == never, "the run ended early");
        }));
        REQUIRE(observed.events == ranks * rounds * (hops + 1));
        REQUIRE(observed.batches_in_transit == 0);
        REQUIRE(std::ranges::count(observed.round_ends, observed.round_ends[0]) == ranks);
    }
}

TEST_CASE("a pause ends an endless run, with nothing in transit") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(protocol, seed);
        const auto lookaheads = random_lookaheads(4, seed);
        Observed observed;
        observed.round_ends.resize(4);
        (seed % 3 == 0 ? test::run_among_others : test::run_ranks)(4, seed, [&](Team& team) {
            TokenPasser passer(team, protocol, lookaheads[team.rank()], 1ns, observed);
            passer.add({Time{0}, seed + team.rank(), std::numeric_limits<std::int64_t>::max()});
            const Grant end = team.rank() == 2 ? passer.run_round(never, 3) : passer.run_round(never);
            const Time own = passer.next_event();
            Time least = never;
            const auto own_bytes = std::as_bytes(std::span(&own, 1));
            for (const Bytes& block : team.all_gather({own_bytes.begin(), own_bytes.end()}))
                least = std::min(least, *reinterpret_cast<const Time*>(block.data()));
            CHECK(end.next_anywhere == least);
            CHECK(observed.batches_in_transit == 0);
        });
    }
}

TEST_CASE("a window is as long as the lookahead of the rank that has work, and costs one message a step") {
    const int ranks = GENERATE(2, 8);
    test::run_endpoints(ranks, 1, [&](fm::Endpoint& endpoint) {
        Team team(endpoint);
        Idle idle;
        const Neighbour next{(team.rank() + 1) % ranks, team.rank() == 0 ? 5ms : 1ms};
        const auto sync = team.synchronize(Protocol::window, idle, {&next, 1}, Time{0}, 1s);
        if (team.rank() == 0) idle.next = 1h;
        const auto before = endpoint.counters().total.messages_sent;
        CHECK(sync->request(never, false).before == 1h + 5ms);
        CHECK(endpoint.counters().total.messages_sent - before == (ranks == 2 ? 1 : 3));
        idle.next = never;
        CHECK(sync->request(never, false).ends_round);
    });
}

TEST_CASE("a send that breaks the declared lookahead is refused, naming both ranks") {
    const auto protocol = GENERATE(Protocol::window, Protocol::null_message);
    const auto send = [&](int to) {
        test::run_ranks(3, 1, [&](Team& team) {
            Idle idle;
            const Neighbour next{(team.rank() + 1) % 3, 1ms};
            const auto sync = team.synchronize(protocol, idle, {&next, 1}, Time{0}, 1s);
            idle.next = 1s;
            sync->request(never, false);
            if (team.rank() == 0) sync->send(to, 1s + 999us, {});
        });
    };
    CHECK_THROWS_WITH(send(1), ContainsSubstring("rank 0 sent rank 1"));
    CHECK_THROWS_WITH(send(2), ContainsSubstring("rank 0 sent to rank 2, which is not its neighbour"));
}

TEST_CASE("the automatic choice is null messages only where few ranks have the short lookahead") {
    const auto chosen = [](std::vector<Time> lookaheads) {
        Protocol protocol = Protocol::automatic;
        test::run_ranks(static_cast<int>(lookaheads.size()), 1, [&](Team& team) {
            Idle idle;
            const Neighbour next{(team.rank() + 1) % team.size(), lookaheads[team.rank()]};
            protocol = team.synchronize(Protocol::automatic, idle, {&next, 1}, Time{0}, 1s)->protocol();
        });
        return protocol;
    };
    CHECK(chosen({1us, 1ms}) == Protocol::window);
    CHECK(chosen({1us, 2us, 1us, 3us}) == Protocol::window);
    CHECK(chosen({1us, 1us, 1us, 1ms}) == Protocol::window);
    CHECK(chosen({1us, 1us, 1ms, 1ms}) == Protocol::null_message);
}
