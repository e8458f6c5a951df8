#include "fm/deadlock.h"

#include "fm/transport.h"
#include "tests/support/catch.h"

namespace fmsim::fm {
namespace {

struct Counts {
    int peer;
    std::uint64_t sent, handled;
};

BlockedRank report(int rank, const std::string& call, const std::vector<Counts>& peers = {}) {
    BlockedRank blocked(rank, call);
    for (const Counts& counts : peers) blocked.count(counts.peer, counts.sent, counts.handled);
    return BlockedRank::decode(rank, blocked.encode());
}

TEST_CASE("a deadlock takes a report from every rank, and no message on its way") {
    DeadlockDetector detector(3);
    CHECK_FALSE(detector.note(report(0, "a")));
    CHECK_FALSE(detector.note(report(0, "a")));
    CHECK_FALSE(detector.note(report(1, "b", {{2, 5, 0}})));
    CHECK_FALSE(detector.note(report(2, "c", {{1, 0, 4}})));
    CHECK(detector.note(report(2, "b", {{1, 0, 5}})) ==
          "deadlock: rank 0 waits in a; ranks 1-2 wait in b; no message is on its way");
}

TEST_CASE("reports whose totals agree by chance are no deadlock") {
    // Rank 1 has woken rank 0 since its report, and rank 0 has then sent to rank 2.
    DeadlockDetector detector(3);
    CHECK_FALSE(detector.note(report(0, "a")));
    CHECK_FALSE(detector.note(report(1, "a", {{0, 1, 0}})));
    CHECK_FALSE(detector.note(report(2, "a", {{0, 0, 1}})));
}

TEST_CASE("a report that is cut short names its sender") {
    REQUIRE_THROWS_AS(BlockedRank::decode(1, "short"), PeerUnreachable);
}

}  // namespace
}  // namespace fmsim::fm
