#include "models/program/rpc/calls.h"

namespace fmsim::models {

JobMessage Calls::message(std::uint64_t number) const {
    const Place place = place_of(number);
    const auto [client, round] = call(place.call);
    const NodeId server = servers()[place.server];
    if (!place.is_response) return {client, server, shape_.request_bytes, 0, round == 0 ? Time{} : sim::never};
    const std::shared_ptr<const SizeDistribution>& sizes = shape_.response.distribution;
    const std::uint64_t bytes =
        sizes ? sizes->sample(Identity(identity_).add(number).stream(seed_).uniform()) : shape_.response.count();
    return {.from = server, .to = client, .bytes = bytes, .connection = 0, .is_way_back = true};
}

Volume Calls::volume() const {
    const Value& response = shape_.response;
    const double response_bytes = response.distribution ? response.distribution->mean_bytes() : response.number;
    const auto count = static_cast<double>(messages());
    return {count, count / 2 * (static_cast<double>(shape_.request_bytes) + response_bytes)};
}

}  // namespace fmsim::models
