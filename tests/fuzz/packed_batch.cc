// Any bytes as a packed batch of events. What is not refused must come out the same when it is packed again.
#include "models/run/packed_batch.h"

#include <utility>

#include "tests/fuzz/require.h"

namespace {

using namespace fmsim::models;
using fmsim::sim::Bytes;

struct Contents {
    Bytes plain;
    Bytes packed_again;
};

Contents contents_of(std::span<const std::byte> batch) {
    Contents contents;
    Extensions extensions;
    BatchPacker packer;
    BatchUnpacker unpacker;
    unpacker.begin_batch(batch);
    for (std::span<const Event> events; !(events = unpacker.unpack(extensions)).empty();) {
        for (Event event : events) {
            if (event.extension) extensions[std::exchange(event.extension, 1)].append_to(contents.plain);
            const auto bytes = std::as_bytes(std::span(&event, 1));
            contents.plain.insert(contents.plain.end(), bytes.begin(), bytes.end());
        }
        packer.pack(events, extensions, contents.packed_again);
    }
    return contents;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    Contents contents;
    try {
        contents = contents_of(std::as_bytes(std::span(data, size)));
    } catch (const DamagedBatch&) {
        return 0;
    }
    fmsim::test::require(contents_of(contents.packed_again).plain == contents.plain);
    return 0;
}
