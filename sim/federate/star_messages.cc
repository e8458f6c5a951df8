#include "sim/federate/star_messages.h"

#include "sim/plain_bytes.h"

namespace fmsim::sim {
namespace {

void append_batches(Bytes& to, const std::vector<RelayedBatch>& batches) {
    for (const RelayedBatch& batch : batches) {
        append_plain(to, batch.peer);
        append_plain(to, batch.earliest);
        append_list(to, batch.bytes);
    }
}

/// They are all the rest of a message.
std::vector<RelayedBatch> take_batches(std::span<const std::byte> rest) {
    std::vector<RelayedBatch> batches;
    while (!rest.empty()) batches.push_back({take_plain<int>(rest), take_plain<Time>(rest), take_list<Bytes>(rest)});
    return batches;
}

}  // namespace

Bytes encode(const NetworkOutline& outline) {
    Bytes bytes;
    append_plain(bytes, outline.max_bytes);
    append_plain(bytes, outline.duration);
    for (const std::string& host : outline.hosts) append_list(bytes, host);
    return bytes;
}

NetworkOutline decode_outline(std::span<const std::byte> bytes) {
    NetworkOutline outline{{}, take_plain<std::uint64_t>(bytes), take_plain<Time>(bytes)};
    while (!bytes.empty()) outline.hosts.push_back(take_list<std::string>(bytes));
    return outline;
}

Bytes encode(const StarRequest& request) {
    Bytes bytes;
    append_plain(bytes, request.next_event);
    append_list(bytes, request.channels);
    append_list(bytes, request.watched);
    append_list(bytes, request.starts);
    append_batches(bytes, request.batches);
    return bytes;
}

StarRequest decode_request(std::span<const std::byte> bytes) {
    return {take_plain<Time>(bytes), take_list<std::vector<StarChannel>>(bytes), take_list<std::vector<HostId>>(bytes),
            take_list<std::vector<TimedTransfer>>(bytes), take_batches(bytes)};
}

Bytes encode(const StarGrant& grant) {
    Bytes bytes;
    append_plain(bytes, grant.before);
    append_list(bytes, grant.arrivals);
    append_batches(bytes, grant.batches);
    return bytes;
}

StarGrant decode_grant(std::span<const std::byte> bytes) {
    return {take_plain<Time>(bytes), take_list<std::vector<TimedTransfer>>(bytes), take_batches(bytes)};
}

}  // namespace fmsim::sim
