// A partition file: any text is refused or gives a valid partition, and what is written reads back.
#include "scenarios/run/partition_file.h"

#include <algorithm>

#include "scenarios/text/input_error.h"
#include "tests/fuzz/require.h"

using namespace fmsim::scenarios;
using fmsim::sim::Channel;
using fmsim::sim::Time;
using fmsim::test::require;

namespace {

void read(std::string_view text) {
    Names nodes;
    for (const char* name : {"a", "b", "c"}) nodes.push_back(name);
    const Channel links[] = {{0, 1, Time{0}}, {1, 2, Time{1}}};
    try {
        const auto owners = PartitionFile("fuzz", text).owners(nodes, links, 3);
        require(owners.size() == 3 && owners[0] == owners[1]);
        require(std::ranges::all_of(owners, [](std::int32_t rank) { return rank >= 0 && rank < 3; }));
    } catch (const InputError&) {
        return;
    }
}

void write_and_read(const std::string& name) {
    Names nodes;
    nodes.push_back(name);
    nodes.push_back(name + "2");
    const std::vector<std::int32_t> owners{1, 0};
    require(PartitionFile("fuzz", partition_text(nodes, owners)).owners(nodes, {}, 2) == owners);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text(data, data + size);
    read(text);
    read("a,0\nb,0\n" + text);
    write_and_read(text);
    return 0;
}
