// A checkpoint's container, the shares of finished flows, and the archive in which it holds each rank's state.
#include "scenarios/run/checkpoint.h"

#include "models/core/archive.h"
#include "scenarios/results/flow_spool.h"
#include "tests/fuzz/require.h"

namespace {

using namespace fmsim;
using namespace fmsim::scenarios;

/// With the right checksum, which no mutation would find.
sim::Bytes sealed(std::span<const std::byte> body, int format = checkpoint_format) {
    sim::Bytes file = checkpoint_header(body, format);
    file.insert(file.end(), body.begin(), body.end());
    return file;
}

void read_container(std::span<const std::byte> file) {
    Checkpoint read;
    try {
        read = parse_checkpoint(file);
    } catch (const Damaged&) {
        return;
    }
    std::uint64_t state_bytes = 0;
    for (std::uint32_t rank = 0; rank < read.run.ranks; ++rank) state_bytes += read.parts.state_of(rank).size();
    test::require(state_bytes <= file.size());
    FlowSpool spool;
    read.parts.for_each_block_of_shares([&](std::span<const std::byte> block) { spool.append(block); });
    std::vector<models::FlowSum> sums(100);
    spool.add_up(0, sums);

    read.run.ranks = 0;
    const sim::Bytes body = encode(read.provenance, read.scenario, read.run), resealed = sealed(body);
    const Checkpoint again = parse_checkpoint(resealed);
    test::require(encode(again.provenance, again.scenario, again.run) == body);
}

void read_groups(models::Archive& archive, int depth) {
    std::uint64_t number = 0;
    archive("n", number);
    if (depth == 0) return;
    archive.group("g", [&] { read_groups(archive, depth - 1); });
    archive.each("e", [&] { read_groups(archive, depth - 1); });
}

}  // namespace

// In place of the project's version, so that the fuzzer soon finds a checkpoint that is read whole.
std::string_view fmsim::scenarios::fmsim_version() { return "1"; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const auto bytes = std::as_bytes(std::span(data, size));
    read_container(bytes);
    for (int format = 1; format <= checkpoint_format; ++format) read_container(sealed(bytes, format));
    try {
        models::Archive archive(bytes);
        read_groups(archive, 3);
    } catch (const std::runtime_error&) {
        // A refusal is a right answer.
    }
    return 0;
}
