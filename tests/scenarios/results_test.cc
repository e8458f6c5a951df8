// The parts that let results pass through bounded memory.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "scenarios/results/flow_spool.h"
#include "scenarios/results/ranking.h"
#include "scenarios/results/table_file.h"
#include "scenarios/text/csv.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::scenarios;

namespace {

std::string cell_of(const auto& value) {
    Rows rows;
    rows.add(value);
    return std::string(rows.text().substr(0, rows.text().size() - 1));
}

}  // namespace

TEST_CASE("percentiles are those of sorting, however many the values and however they lie") {
    const std::size_t count = GENERATE(1, 1000, 400'000);
    const int shape = GENERATE(0, 1, 2, 3);
    const char* const folder = GENERATE("", "/no/such/folder");
    CAPTURE(count, shape, folder);
    sim::Random random(count, shape);
    const auto draw = [&]() -> double {
        if (shape == 0) return random.exponential(1e6);
        if (shape == 1) return static_cast<double>(random.below(3)) - 1;
        if (shape == 2) return random.chance(0.9999) ? 1 + random.uniform() * 1e-11 : 1e300;
        return std::ldexp(random.uniform() - 0.5, static_cast<int>(random.below(200)) - 100);
    };
    Scratch scratch(folder);
    Ranking all(scratch), later(scratch);
    std::vector<double> values(count);
    for (std::size_t i = 0; i < count; ++i) (i < count / 3 ? all : later).add(values[i] = draw());
    const std::size_t unfinished = count / 500;
    later.add_unfinished(unfinished);
    all.add(later);
    CHECK(all.mean() == std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count));

    std::ranges::sort(values);
    values.resize(count + unfinished, among_unfinished);
    std::vector<Share> shares;
    std::vector<double> expected;
    for (Share share = 0; share <= 10'000; share += share < 9900 ? 100 : 5) {
        shares.push_back(share);
        expected.push_back(values[std::max<std::size_t>(1, (values.size() * share + 9999) / 10'000) - 1]);
    }
    CHECK(all.percentiles(shares) == expected);
}

TEST_CASE("the spool adds up each flow's shares, in whatever order and blocks they came") {
    constexpr models::FlowId flows = 5 * flows_per_stretch / 2;
    sim::Random random(1, 2);
    std::vector<models::FlowSum> expected(flows);
    FlowSpool first, resumed;
    SharePacker packer;
    for (int round = 0; round < 200; ++round) {
        models::FlowShares shares;
        const auto time = [&] { return sim::Time(random.bits() >> (1 + random.below(63))); };
        for (int i = 0; i < 1000; ++i) {
            const std::uint64_t flow = random.below(flows);
            models::FlowSum& sum = expected[flow];
            if (sum.source.start == sim::never)
                sum.add(shares.sources.emplace_back(models::SourceShare{flow, time(), sim::never, time()}));
            sum.add(shares.sinks.emplace_back(
                models::SinkShare{sim::Uint128{random.bits()} << 9, flow, random.below(9), 1, time(), time()}));
            sum.add(shares.losses.emplace_back(models::LossShare{flow, random.below(300)}));
        }
        packer.add(shares);
        if (packer.is_full()) first.append(packer.take());
    }
    first.for_each_block([&](const sim::Bytes& block) {
        check_shares(block);
        resumed.append(block);
    });
    resumed.append(packer.take());

    std::vector<models::FlowSum> sums(flows);
    for (models::FlowId id = 0; id < flows; id += flows_per_stretch)
        resumed.add_up(id, std::span(sums).subspan(id, std::min(flows_per_stretch, flows - id)));
    const auto figures = [](const models::FlowSum& sum) {
        return std::tuple(sum.source.start, sum.source.ended, sum.source.ideal_fct, sum.sink.total_delay,
                          sum.sink.received, sum.sink.delivered_packets, sum.sink.max_delay, sum.sink.finish,
                          sum.lost_packets);
    };
    CHECK(std::ranges::equal(sums, expected, {}, figures, figures));
}

TEST_CASE("a real number's cell is what printf gives for nine digits") {
    sim::Random random(1, 3);
    std::vector<double> numbers{0, -0.0, -1.5, 1e300, 5e-324, 0.99999999949, 0.9999999995, 99'999'999.96};
    for (int power = -6; power <= 10; ++power) {
        const auto bits = std::bit_cast<std::uint64_t>(std::stod(fmt::format("1e{}", power)));
        for (std::uint64_t near = bits - 3; near <= bits + 3; ++near) numbers.push_back(std::bit_cast<double>(near));
    }
    for (int i = 0; i < 100'000; ++i) {
        numbers.push_back(std::ldexp(random.uniform(), static_cast<int>(random.below(50)) - 18));
        // Short binary fractions can lie just halfway between two roundings.
        numbers.push_back(std::ldexp(static_cast<double>(random.below(1 << 20)), -static_cast<int>(random.below(16))));
    }
    for (const double number : numbers) {
        char expected[32];
        std::snprintf(expected, sizeof expected, "%.9g", number);
        if (cell_of(number) != expected) REQUIRE(cell_of(number) == expected);
    }
}

TEST_CASE("cells of times and of text") {
    CHECK(cell_of(sim::Time(5)) == "0.005");
    CHECK(cell_of(sim::Time(12'050)) == "12.05");
    CHECK(cell_of(sim::Time(3000)) == "3");
    CHECK(cell_of(sim::never).empty());
    for (int first = 1; first < 256; ++first) {
        for (int second = 1; second < 256; ++second) {
            const std::string text{static_cast<char>(first), static_cast<char>(second)};
            std::string expected;
            append_csv_text(expected, text);
            if (cell_of(text) != expected) REQUIRE(cell_of(text) == expected);
        }
    }
}
