// GOAL and AICB files, and the search for schedules that cannot finish.
#include "tests/scenarios/schedule_support.h"

using namespace fmsim;
using namespace fmsim::scenarios;
using namespace fmsim::test;
using namespace std::chrono_literals;
using models::ImportedSchedule;
using models::Operation;

namespace {

ImportedSchedule read(std::string_view bytes, const ScheduleOptions& options = {}) {
    std::vector<std::string> warnings;
    return import_schedule({"f", bytes}, options, warnings);
}

std::string refusal(std::string_view bytes, const ScheduleOptions& options = {}) {
    return refusal_of([&] { read(bytes, options); });
}

/// Rank 0's statements begin on line 3.
std::string two_ranks(const std::string& first, const std::string& second = "") {
    return "num_ranks 2\nrank 0 {\n" + first + "\n}\nrank 1 {\n" + second + "\n}\n";
}

/// What txt2bin makes of a calc of 7 ns, a send of 100 bytes that requires it, and the receive on rank 1.
std::string binary_goal(bool is_big_endian) {
    std::string bytes;
    const auto put = [&](int width, std::initializer_list<std::uint64_t> values) {
        for (const std::uint64_t value : values) {
            for (int i = 0; i < width; ++i)
                bytes += static_cast<char>(value >> 8 * (is_big_endian ? width - 1 - i : i));
        }
    };
    const auto node = [&](unsigned dependencies, unsigned type, unsigned peer, unsigned size, unsigned successors) {
        put(4, {dependencies});
        put(1, {type});
        put(4, {peer});
        put(8, {size});
        put(4, {5});
        put(1, {1, 0});
        put(4, {successors, 0, 0, successors});
    };
    put(8, {4223});
    put(4, {2});
    put(1, {1, 0});
    put(8, {38, 132, 132, 183});
    put(4, {2, 1, 0});
    node(0, 3, 0, 7, 1);
    node(1, 1, 1, 100, 0);
    put(4, {1});
    put(4, {1, 1, 0});
    node(0, 2, UINT32_MAX, 100, 0);
    return bytes;
}

const std::string policy = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ";

/// Each computation's time in ns, and each collective's bytes.
std::string steps_in(const ImportedSchedule& schedule) {
    std::string text;
    for (const Operation& operation : schedule.graphs.at(0).operations) {
        text += text.empty() ? "" : " ";
        text += operation.kind == Operation::Kind::compute
                    ? std::to_string(operation.time / 1ns)
                    : std::to_string(schedule.collectives.at(operation.number).bytes) + "B";
    }
    return text;
}

}  // namespace

TEST_CASE("GOAL's statements, options and comments are read") {
    const ImportedSchedule schedule = read(
        "// made by hand\r\nnum_ranks 2\r\nrank 0 { /* two\nlines */\n"
        "a: send 65535b to 1 tag 7 cpu 2 nic 0 // eager\n"
        "tag: send 65536b to 1\n"
        "c_1:\tcalc 1500 cpu 3\n"
        "calc 0\n"
        "a requires c_1\ntag irequires a\n}\n"
        "rank 1 {\nrecv 1b from -1 tag -1\nrecv 1b from 0 }");
    const std::vector<Operation>& own = schedule.graphs.at(0).operations;
    REQUIRE(own.size() == 4);
    CHECK((own[0].mode == Operation::Mode::eager && own[0].tag == 7 && own[0].processor == 2));
    CHECK((own[1].mode == Operation::Mode::rendezvous && own[1].tag == 0 && own[1].processor == 0));
    CHECK((own[2].time == 1500ns && own[2].processor == 3 && own[3].kind == Operation::Kind::join));
    CHECK(dependencies_in(schedule.graphs[0]) == "0~1 2>0");
    CHECK(schedule.describe({0, 0}) == "rank 0's send to rank 1 with tag 7 (a, line 5)");
    CHECK(schedule.describe({1, 0}) == "rank 1's receive from any rank with any tag (line 13)");
    CHECK(schedule.volume.messages == 2);
    CHECK(schedule.volume.bytes == 131071);
    CHECK(read(two_ranks("calc 1000"), {.compute_scale = 0.5})[{0, 0}].time == 500ns);
}

TEST_CASE("damaged GOAL gets its line and cause") {
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"", "f:1: expected GOAL's \"num_ranks\""},
        {"num_ranks 0", "f:1: the schedule has no ranks"},
        {"num_ranks 4000000000", "f:1: 4000000000 ranks are more than the limit of 1000000"},
        {"num_ranks 2\nrank 0 {\n}", "f:3: the file declares 2 ranks but ends after 1"},
        {"num_ranks 2\nrank 1 {\n}", "f:2: found rank 1 where rank 0 is due"},
        {"num_ranks 1\nrank 0 {\ncalc 1\n", "f:3: expected an operation, a dependency or \"}\", but the file ends"},
        {two_ranks("") + "rank 2 {}", "f:8: expected the end after the 2 ranks"},
        {two_ranks("send 1b to 2"), "f:3: there is no rank 2; the last is 1"},
        {two_ranks("send 1b to -1"), "f:3: a send goes to -1"},
        {two_ranks("send 1kb to 1"), "f:3: expected a size such as 1024b, but found \"1kb\""},
        {two_ranks("send 9999999999999999999b to 1"), "f:3: 9999999999999999999 bytes are more than the limit"},
        {two_ranks("calc 1.5"), "f:3: expected a time in whole nanoseconds"},
        {two_ranks("calc 9999999999999999"), "f:3: a calc of 9999999999999999 ns is past the limit"},
        {two_ranks("calc 1 cpu 256"), "f:3: a cpu is \"256\", which is above the limit of 255"},
        {two_ranks("calc 1 cpu 0 stream 1"), "f:3: expected the line's end, but found \"stream\""},
        {two_ranks("a: put 1b to 1"), "f:3: put is one of LogGOPSim2's verbs"},
        {two_ranks("a: calc 1\na: calc 1"), "f:4: the label \"a\" is in this block already"},
        {two_ranks("a: calc 1", "b: calc 1\nb requires a"), "f:7: no earlier line of this block has the label \"a\""},
        {two_ranks("/* open"), "f:3: the comment that opens here has no */"},
    }));
    CHECK_THAT(refusal(text), ContainsSubstring(message));
}

TEST_CASE("binary GOAL is read in either byte order, and packed") {
    for (const std::string& bytes : {binary_goal(false), binary_goal(true), gzipped(binary_goal(false))}) {
        const ImportedSchedule schedule = read(bytes);
        CHECK(schedule[{0, 0}].time == 7ns);
        CHECK(schedule.describe({0, 1}) == "rank 0's send to rank 1 with tag 5 (node 1)");
        CHECK(schedule.describe({1, 0}) == "rank 1's receive from any rank with tag 5 (node 0)");
        CHECK(dependencies_in(schedule.graphs[0]) == "0>1");
        CHECK(schedule.volume.bytes == 100);
    }
}

TEST_CASE("damaged binary GOAL gets its byte and cause") {
    const std::string whole = binary_goal(false);
    const auto with = [&](std::size_t at, std::string_view bytes) {
        return std::string(whole).replace(at, bytes.size(), bytes);
    };
    CHECK_THAT(refusal(with(0, "\x26\x09")), ContainsSubstring("f: at byte 0: a run of LogGOPSim has used up"));
    CHECK_THAT(refusal(with(62, "\x09")), ContainsSubstring("at byte 62: a node has the type 9"));
    CHECK_THAT(refusal(with(97, "\x02")), ContainsSubstring("at byte 97: node 1 counts its dependencies as 2"));
    CHECK_THAT(refusal(with(136, "\x02")), ContainsSubstring("at byte 136: a successor is node 2"));
    CHECK_THAT(refusal(with(30, "\x01")), ContainsSubstring("rank 1 overlaps"));
    for (std::size_t size = 8; size < whole.size(); ++size)
        CHECK_THAT(refusal(whole.substr(0, size)), ContainsSubstring("f: at byte "));
    const std::string packed = gzipped(whole);
    CHECK_THAT(refusal(packed.substr(0, packed.size() - 5)), ContainsSubstring("the gzip data is cut short"));
}

TEST_CASE("operations that wait for each other are named") {
    CHECK(refusal(two_ranks("z: calc 1\na: calc 1\nb: calc 1\nz requires a\na requires b\nb irequires a")) ==
          "f:4: the schedule cannot finish: rank 0's computation (a, line 4)\n"
          "  waits for rank 0's computation (b, line 5),\n  which waits for the first");
    CHECK(refusal(two_ranks("r: recv 1b from 1\nc: calc 5\ns: send 1b to 1\nc requires r\ns requires c",
                            "r: recv 1b from 0\ns: send 1b to 0\ns requires r")) ==
          "f:3: the schedule cannot finish: rank 0's receive from rank 1 with tag 0 (r, line 3)\n"
          "  waits for rank 1's send to rank 0 with tag 0 (s, line 11),\n"
          "  which waits for rank 1's receive from rank 0 with tag 0 (r, line 10),\n"
          "  which waits for rank 0's send to rank 1 with tag 0 (s, line 5),\n  which waits for the first");

    const std::string exchange = two_ranks("s: send 99b to 1\nr: recv 99b from 1\nr requires s",
                                           "s: send 99b to 0\nr: recv 99b from 0\nr requires s");
    CHECK(refusal(exchange, {.eager_limit = 99}) == "not refused");
    CHECK_THAT(refusal(exchange, {.eager_limit = 98}),
               ContainsSubstring("more than eager_limit waits for its receive"));
}

TEST_CASE("a send or a receive without a partner is named") {
    CHECK(refusal(two_ranks("send 1b to 1 tag 2", "recv 1b from 0 tag 3")) ==
          "f:3: the schedule cannot finish: rank 0's send to rank 1 with tag 2 (line 3) stays unmatched, as there is 1 "
          "send and 0 receives from rank 0 to rank 1 with that tag");
    CHECK_THAT(refusal(two_ranks("send 1b to 1", "recv 1b from -1\nrecv 1b from -1")),
               ContainsSubstring("rank 1 is sent 1 message and has 2 receives"));
}

TEST_CASE("a schedule that hangs only with some timing is left to the run") {
    // Rank 0 sends a second message only after a reply, which rank 1 gives only if `b` gets the first.
    const std::string sender = "send 1b to 1\nr: recv 1b from 1\ns: send 1b to 1\ns requires r";
    const std::string receiver = "a: recv 1b from 0\nb: recv 1b from 0\ns: send 1b to 0\ns requires b\n";
    CHECK(refusal(two_ranks(sender, receiver)) == "not refused");
    CHECK_THAT(refusal(two_ranks(sender, receiver + "b irequires a")), ContainsSubstring("cannot finish"));
}

TEST_CASE("AICB's rows are gone down and back up, and weight gradients do not block") {
    const ImportedSchedule schedule = read(policy +
                                           "ep: 2 pp: 1 vpp: 8 ga: 4 all_gpus: 8 checkpoints: 0 "
                                           "checkpoint_initiates: 0 pp_comm: 4096.0\n2\n"
                                           "a -1 1 ALLGATHER 10 2 REDUCESCATTER 0 3 ALLREDUCE_DP_EP 30 100\n"
                                           "a\t-1\t4\tNONE\t0\t5\tALLTOALL_EP\t50\t6\tALLREDUCE\t60\t100");
    CHECK(schedule.ranks == 8);
    CHECK(steps_in(schedule) == "1 10B 4 5 50B 6 60B 2 3 30B");
    CHECK(dependencies_in(schedule.graphs[0]) == "0>1 1>2 2>3 3>4 4>5 5>6 5>7 7>8 8>9");
    using enum models::RankGroups::Kind;
    CHECK(std::ranges::equal(schedule.groups, std::array{tensor, expert, data, expert_data}, {},
                             &models::RankGroups::kind));
    CHECK(schedule.volume.messages == 5);
    CHECK(schedule.volume.bytes == 150);
}

TEST_CASE("AICB's checkpoints repeat a part of the forward pass, which is counted once") {
    const ImportedSchedule schedule = read(policy +
                                           "checkpoints: 1 1 checkpoint_initiates: 1 2\n3\n"
                                           "a -1 1 NONE 0 11 NONE 0 0 NONE 0 0\n"
                                           "b -1 2 ALLREDUCE 8 12 NONE 0 0 NONE 0 0\n"
                                           "c -1 3 NONE 0 13 NONE 0 0 NONE 0 0\n");
    CHECK(schedule.ranks == 0);
    CHECK(steps_in(schedule) == "1 2 8B 3 2 8B 13 12 11");
    CHECK(schedule.volume.messages == 1);
}

TEST_CASE("all sizes of a MICRO file run, one after another") {
    const ImportedSchedule schedule =
        read("MICRO\n2\nm -1 0 NONE 0 0 NONE 0 1 ALLTOALL 4 1\nm -1 0 NONE 0 0 NONE 0 1 ALLTOALL 8 1\n");
    CHECK(steps_in(schedule) == "1 4B 1 8B");
    CHECK(dependencies_in(schedule.graphs[0]) == "0>1 1>2 1>3 2>3");
}

TEST_CASE("a damaged AICB file gets its line and cause") {
    const std::string row = "a -1 1 NONE 0 1 NONE 0 1 NONE 0 1\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {policy + "\n839\n" + row, "f:3: the file declares 839 rows but ends after 1"},
        {policy + "\n99999999999\n", "f:2: the number of rows is \"99999999999\", which is above the limit"},
        {policy + "\n1\na -1 1 NONE 0\n", "f:3: expected \"name -1 time"},
        {policy + "\n1\na -1 1 ALLSUM 0 1 NONE 0 1 NONE 0 1", "f:3: \"ALLSUM\" is not NONE"},
        {policy + "\n1\na -1 1 ALLREDUCE -4 1 NONE 0 1 NONE 0 1", "f:3: a size is \"-4\""},
        {policy + "ep: 4 all_gpus: 4\n1\n" + row, "f:1: all_gpus is 4, which is no multiple"},
        {policy + "ep: 0\n1\n" + row, "f:1: ep is 0"},
        {policy + "checkpoints: 2 0\n1\n" + row, "f:1: checkpoints lacks some of its 2 rows"},
        {policy + "checkpoint_initiates: 1 0\n1\n" + row, "f:1: row 0 initiates a recomputation"},
        {"HYBRID_TRANSFORMER\n1\n" + row, "f:1: the header lacks model_parallel_NPU_group"},
        {"HYBRID_DLRM 4\n1\n" + row, "f:1: the policy \"HYBRID_DLRM\" is not one of AICB's"}};
    for (const auto& [text, message] : cases) CHECK_THAT(refusal(text), ContainsSubstring(message));
    CHECK(refusal(policy + "\n1\n" + row, {.flops = 1}) == "flops applies only to a Chakra trace");
}
