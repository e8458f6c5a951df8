// Chakra traces, with the traps of those that come from PyTorch.
#include "tests/scenarios/chakra_writer.h"
#include "tests/scenarios/schedule_support.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using namespace fmsim::test;
using namespace std::chrono_literals;
using models::ImportedSchedule;
using models::Operation;
using Files = std::vector<std::string>;
using Ranks = std::vector<std::uint32_t>;
using enum TraceNode::Type;

namespace {

constexpr int allreduce = 0, allgather = 2, gather = 3, barrier = 9;

ImportedSchedule read(const Files& contents, const ScheduleOptions& options = {}) {
    std::vector<ScheduleFile> files;
    for (const std::string& bytes : contents) files.push_back({"t." + std::to_string(files.size()), bytes});
    std::vector<std::string> warnings;
    return import_chakra(files, options, warnings);
}

std::string refusal(const Files& contents, const ScheduleOptions& options = {}) {
    return refusal_of([&] { read(contents, options); });
}

Files alike(std::size_t ranks, const std::vector<TraceNode>& nodes) { return {ranks, chakra_file(nodes)}; }

ScheduleOptions with_groups(std::string_view json) { return {.groups = ScheduleFile{"g.json", json}}; }

Ranks group_of(const ImportedSchedule& schedule, models::RankOperation at) {
    return schedule.groups.at(schedule.collectives.at(schedule[at].number).groups).ranks;
}

}  // namespace

TEST_CASE("Chakra's nodes follow both lists of dependencies, also when gzipped") {
    const std::string file = chakra_file({{7, compute, {}, {}, {}, 3},
                                          collective_node(0, allgather, 100, {}, {7}),
                                          {2, compute, {}, {}, {0}, 1},
                                          {3, collective, {{"comm_type", barrier}}, {2}}});
    const ImportedSchedule schedule = read({file, gzipped(file), file});
    REQUIRE(schedule.ranks == 3);
    CHECK(dependencies_in(schedule.graphs[1]) == "0>1 0>2 1>2 3>0");
    CHECK(schedule[{1, 3}].time == 3us);
    REQUIRE(schedule.collectives.size() == 2);
    CHECK(schedule.collectives[0].bytes == 300);
    CHECK(schedule.volume.messages == 6);
    CHECK(schedule.volume.bytes == 300);
}

TEST_CASE("a trace from PyTorch has callers in ctrl_deps, and launches that look like collectives") {
    std::vector<TraceNode> nodes{{1, collective, {{"is_cpu_op", 1}}, {}, {2}, 50},
                                 collective_node(2, allreduce, 8, {}, {1})};
    SECTION("a cycle") {}
    SECTION("a caller that is no node") { nodes[0].ctrl_deps = {99}; }
    SECTION("the converter's attributes") {
        nodes[0] = {1, collective, {{"is_cpu_op", 1}, {"rf_id", 1}}, {}, {}, 50};
        nodes[1].ctrl_deps = {1};
    }
    const ImportedSchedule schedule = read(alike(2, nodes));
    CHECK(dependencies_in(schedule.graphs[0]) == "0>1");
    CHECK((schedule[{0, 0}].kind == Operation::Kind::compute && schedule[{0, 0}].is_overhead));
    CHECK(schedule.volume.messages == 2);
}

TEST_CASE("a send without a peer is taken only in a group of two") {
    const Files pair{chakra_file({{1, send, {{"comm_size", 8}}}}), chakra_file({{1, receive}})};
    CHECK(read(pair).describe({0, 0}) == "rank 0's send to rank 1 with tag 0 (node 1)");
    CHECK_THAT(refusal({pair[0], pair[1], chakra_file({})}), ContainsSubstring("t.0: node 1 has no comm_dst"));
}

TEST_CASE("groups come from their file, from the trace, or from dimensions") {
    const auto in_group = [](const std::string& name) { return chakra_file({collective_node(1, allreduce, 8, name)}); };
    const Files halves{in_group("0"), in_group("1"), in_group("0"), in_group("1")};
    CHECK(group_of(read(halves, with_groups(R"({"0": [2, 0], "1": [1, 3]})")), {0, 0}) == Ranks{2, 0});
    CHECK(read({in_group("0"), in_group("")}).collectives.size() == 1);
    CHECK_THAT(refusal(halves),
               ContainsSubstring("t.1: node 1 is in the group \"1\", whose ranks the trace does not list"));
    CHECK_THAT(refusal(halves, with_groups(R"({"0": [1, 3]})")), ContainsSubstring("which lacks rank 0"));
    CHECK_THAT(refusal(halves, with_groups(R"({"0": [0, 4]})")),
               ContainsSubstring("g.json: the group \"0\" has rank 4"));
    CHECK_THAT(refusal(halves, with_groups("{\n\"0\": [0,,")), ContainsSubstring("g.json:2: this is not valid JSON"));

    const TraceNode listing{.id = 9,
                            .type = metadata,
                            .input_values = R"(['[{"pg_name": "0", "ranks": [], "group_size": 3},)"
                                            R"( {"pg_name": "5", "ranks": [0, 1]}]'])"};
    const std::string member = chakra_file({collective_node(1, allreduce, 8, "5"), listing});
    CHECK(group_of(read({member, member, chakra_file({})}), {1, 0}) == Ranks{0, 1});
    CHECK_THAT(refusal({member, member}), ContainsSubstring("has all 3 ranks, but the trace has files for 2"));

    TraceNode confined = collective_node(1, allreduce, 8);
    confined.involved_dim = {false, true, true};
    CHECK_THAT(refusal(alike(6, {confined})), ContainsSubstring("give its npus_count as dimensions"));
    CHECK(group_of(read(alike(6, {confined}), {.dimensions = {2, 3}}), {3, 0}) == Ranks{1, 3, 5});
}

TEST_CASE("a trace without durations runs at a GPU's speed") {
    const Files files = alike(1, {{1, compute, {{"num_ops", 4000}, {"tensor_size", 10}}},
                                  {2, compute, {{"num_ops", 10}, {"tensor_size", 3000}}}});
    const ImportedSchedule by_default = read(files);
    CHECK(std::pair(by_default[{0, 0}].time.count(), by_default[{0, 1}].time.count()) == std::pair(10L, 1500L));
    const ImportedSchedule schedule = read(files, {.flops = 1e12, .memory_bandwidth = {{8'000'000'000'000}}});
    CHECK(schedule[{0, 0}].time == 4ns);
    CHECK(schedule[{0, 1}].time == 3ns);
}

TEST_CASE("a group's collectives go in the order in which they become ready") {
    const ImportedSchedule schedule = read(alike(
        2,
        {{0, compute, {}, {}, {}, 10}, collective_node(1, allreduce, 11, {}, {0}), collective_node(2, allreduce, 22)}));
    CHECK(schedule.collectives.at(0).bytes == 22);
    CHECK(dependencies_in(schedule.graphs[1]) == "0>1 2>1");
}

TEST_CASE("collectives that cannot meet are named") {
    const std::string one = chakra_file({collective_node(1, allreduce, 8)});
    CHECK_THAT(refusal({one, chakra_file({}), one}),
               ContainsSubstring("rank 0's allreduce (node 1) waits for rank 1, which has only 0 collectives"));
    CHECK_THAT(
        refusal({one, chakra_file({collective_node(4, allreduce, 9)})}),
        ContainsSubstring("is rank 1's allreduce (node 4) of 9 bytes, but also rank 0's allreduce (node 1) of 8"));
    const auto in_turn = [](const std::string& first, const std::string& second) {
        return chakra_file({collective_node(1, allreduce, 8, first), collective_node(2, allreduce, 8, second, {1})});
    };
    CHECK(refusal({in_turn("a", "b"), in_turn("b", "a")}, with_groups(R"({"a": [0, 1], "b": [0, 1]})")) ==
          "t.0: the schedule cannot finish: rank 0's allreduce (node 1)\n  waits for rank 1's allreduce (node 2),\n"
          "  which waits for rank 1's allreduce (node 1),\n  which waits for rank 0's allreduce (node 2),\n"
          "  which waits for the first");
}

TEST_CASE("a damaged or outdated Chakra file gets its place and cause") {
    const std::string good = chakra_file({collective_node(1, allreduce, 8)});
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "the file is empty"},
        {R"({"schema": "1.0.1", "nodes": []})", "the file is JSON"},
        {good.substr(0, good.size() - 3), "in the message at byte 8: it has 36 bytes, but the file ends after 33"},
        {good + framed("\x0f"), "in the message at byte 45: it is not valid protobuf"},
        {good + framed("\x1a\x01x"), "field 3 is not encoded as schema 0.0.4 has it"},
        {good + framed("\x08\x02\x18\x08"), "node 2 has the unknown type 8"},
        {good.substr(8), "the file has no metadata"},
        {chakra_file({}, "0.0.3"), "the schema is 0.0.3"},
        {good + good.substr(8), "node 1 has the same id as another"},
        {chakra_file({{1, compute, {}, {}, {5}}}), "node 1 depends on node 5, which the file lacks"},
        {chakra_file({{1, compute, {}, {1}}}), "(node 1) waits for itself"},
        {chakra_file({collective_node(1, allreduce, -8)}), "the attribute \"comm_size\" is -8"},
        {chakra_file({collective_node(1, gather, 8)}), "node 1 is a gather"},
        {chakra_file({{1, send, {{"comm_size", 1}, {"comm_dst", 2}}}}), "the trace's last file is that of rank 1"}};
    for (const auto& [bytes, message] : cases)
        CHECK_THAT(refusal({good, bytes}), ContainsSubstring("t.1") && ContainsSubstring(message));
    CHECK_THAT(refusal({good}), ContainsSubstring("no other rank has a file"));
}
