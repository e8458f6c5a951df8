// Any bytes as the stream from a peer, through the framing and the endpoint, and as a control message or a list of
// hosts.
#include <fmsim/fm/job.h>

#include "fm/deadlock.h"
#include "fm/job/fields.h"
#include "fm/tcp/address.h"
#include "fm/wire.h"
#include "tests/fuzz/require.h"

namespace {

using namespace fmsim::fm;
using fmsim::test::require;

/// Reads the stream a few bytes at a time.
class StreamTransport final : public Transport {
public:
    StreamTransport(ByteView& stream, std::size_t step) : stream_(stream), step_(step) {}

    std::string_view name() const override { return "stream"; }
    std::size_t max_frame_bytes() const override { return large_frame_bytes; }
    bool try_send(int, const Frame&) override { return true; }
    bool flush() override { return true; }
    bool poll(Receiver& receiver) override {
        const std::span<std::byte> room = reader_.room();
        const std::size_t count = std::min({step_, room.size(), stream_.size()});
        std::ranges::copy(stream_.first(count), room.data());
        stream_ = stream_.subspan(count);
        reader_.commit(count, [&](ByteView frame) { receiver.on_frame(1, frame); });
        return count > 0;
    }

private:
    ByteView& stream_;
    std::size_t step_;
    BufferPool buffers_;
    FrameReader reader_{1, large_frame_bytes, &buffers_};
};

void read_as_messages(ByteView stream, std::size_t step, std::size_t budget) {
    std::size_t payload_left = stream.size();
    const auto endpoint = make_endpoint(0, 2, std::make_unique<StreamTransport>(stream, step));
    endpoint->set_handler(0, [&](Message& message) {
        const std::string copy(text_of(message.unread()));
        require(copy.size() <= payload_left);
        payload_left -= copy.size();
    });
    for (bool more = true; more;) {
        try {
            endpoint->probe(1, 0);
            more = endpoint->extract(budget) > 0 || !stream.empty();
        } catch (const JobFailed& failure) {
            return require(failure.rank() == 1);
        } catch (const Error& error) {
            require(error.code() == ErrorCode::bad_handler);
        }
    }
}

void read_as_fields(std::string_view packed, std::size_t count) {
    try {
        require(pack(unpack(packed, count, 1)) == packed);
    } catch (const PeerUnreachable& peer) {
        require(peer.rank == 1);
    }
}

void read_as_report(std::string_view bytes) {
    try {
        require(BlockedRank::decode(1, bytes).encode() == bytes);
    } catch (const PeerUnreachable& peer) {
        require(peer.rank == 1);
    }
}

void read_as_hosts_and_addresses(const std::string& text) {
    try {
        require(!parse_hosts(text).empty());
    } catch (const Error& error) {
        require(error.code() == ErrorCode::bad_setup);
    }
    try {
        require(!tcp::parse_addresses(text).empty());
    } catch (const Error& error) {
        require(error.code() == ErrorCode::bad_setup);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size < 2) return 0;
    const ByteView stream = std::as_bytes(std::span(data + 2, size - 2));
    read_as_messages(stream, data[0] + 1, data[1] + 1);
    read_as_fields(text_of(stream), data[0] % 4);
    read_as_report(text_of(stream));
    read_as_hosts_and_addresses(std::string(text_of(stream)));
    return 0;
}
