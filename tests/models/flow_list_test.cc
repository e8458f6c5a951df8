#include "models/flow_list.h"

#include <algorithm>

#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::models;

namespace {

/// Many of its messages share their times.
class Steps final : public MessageStream {
public:
    Steps(std::uint64_t count, sim::Random random, std::size_t bytes) : left_(count), random_(random), bytes_(bytes) {}

    std::optional<TimedMessage> next() override {
        if (left_ == 0) return std::nullopt;
        at_ += Time(random_.chance(0.1) ? random_.below(30) : 0);
        return TimedMessage{0, static_cast<NodeId>(1 + random_.below(99)), left_--, at_};
    }
    std::unique_ptr<MessageStream> copy() const override { return std::make_unique<Steps>(*this); }
    std::size_t copy_bytes() const override { return bytes_; }

private:
    std::uint64_t left_;
    sim::Random random_;
    std::size_t bytes_;
    Time at_{};
};

/// A list of stored and drawn parts, and the same flows in a vector.
struct Mixed {
    explicit Mixed(sim::Random& random) {
        for (std::uint32_t part = 0; part < 8; ++part) {
            for (std::uint64_t left = random.below(2) * random.below(40); left > 0; --left) {
                plain.push_back({1, 2, left, Time(random.below(5000)), part, random.chance(0.3) ? 7 : none});
                list.push_back(plain.back());
            }
            constexpr std::uint64_t counts[] = {0, 5, 1024, 2500};
            constexpr std::size_t copy_bytes[] = {100, 100, 3000, 1'000'000};
            Steps steps(counts[random.below(4)], sim::Random(random.bits(), 0), copy_bytes[random.below(4)]);
            list.append(steps, part, [&](const TimedMessage& message, std::uint64_t size) {
                plain.push_back({message.from, message.to, message.bytes, message.at, part});
                if (size != plain.size()) FAIL("the check is told a wrong size");
            });
        }
    }

    FlowList list;
    std::vector<FlowSpec> plain;
};

}  // namespace

TEST_CASE("a list of flows gives the same by number, in order and by start, whether they are stored or drawn") {
    const std::uint64_t seed = GENERATE(range(0, 20));
    CAPTURE(seed);
    sim::Random random(seed, 0xf1);
    const Mixed mixed(random);
    const FlowList& list = mixed.list;
    const std::vector<FlowSpec>& plain = mixed.plain;
    REQUIRE(std::ranges::equal(list, plain));
    FlowList::Iterator skipping = list.begin();
    for (FlowId id = 0; id < list.size(); id += static_cast<FlowId>(random.below(random.chance(0.5) ? 4 : 400))) {
        skipping.skip_to(id);
        REQUIRE((list[id] == plain[id] && *skipping == plain[id]));
    }
    CHECK_THROWS_AS(list.at(list.size()), std::out_of_range);

    const Time limit(random.below(5000));
    const auto first = static_cast<FlowId>(random.below(list.size()));
    const auto count = static_cast<FlowId>(random.below(list.size() - first + 1));
    const std::span some = std::span(plain).subspan(first, count);
    CHECK(std::ranges::equal(list.range(first, count), some));
    CHECK(list.count_from(limit, first, count) ==
          std::ranges::count_if(some, [&](const FlowSpec& flow) { return flow.start >= limit; }));

    std::vector<FlowId> untimed, late;
    FlowList::Starts early;
    for (FlowId id = 0; id < plain.size(); ++id) {
        const Time start = plain[id].start;
        if (plain[id].trigger != none) {
            untimed.push_back(id);
        } else if (start >= limit) {
            late.push_back(id);
        } else {
            early = {std::min(early.first, start), std::max(early.last, start)};
        }
    }
    CHECK(list.untimed(0, list.size()) == untimed);
    CHECK(list.timed_starts_before(limit, list.size()).first == early.first);
    CHECK(list.timed_starts_before(limit, list.size()).last == early.last);

    std::ranges::stable_sort(late, {}, [&](FlowId id) { return plain[id].start; });
    FlowsByStart due(list, limit, list.size());
    CHECK(std::ranges::all_of(late, [&](FlowId id) {
        if (due.next_start() != plain[id].start) return false;
        const NumberedFlow flow = due.pop();
        return flow.id == id && flow.spec == plain[id];
    }));
    CHECK(due.next_start() == sim::never);
}

TEST_CASE("a long stream is not stored, and the flows around it are") {
    FlowList list;
    list.push_back({1, 2, 10});
    Steps steps(5000, {}, 100);
    list.append(steps, 0, [](const TimedMessage&, std::uint64_t) {});
    list.push_back({1, 2, 20});
    CHECK(list.stored(0).bytes == 10);
    CHECK(list.stored(5001).bytes == 20);
    for (const FlowId drawn : {1, 5000}) CHECK_THROWS_AS(list.stored(drawn), std::out_of_range);
}
