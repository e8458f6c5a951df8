#pragma once

#include <fmsim/models/plan.h>

#include <vector>

namespace fmsim::models {

/// The messages of an `rpc` entry. Calls are numbered by round, and within one by client. A call has a request and then
/// a response for each server.
class Calls final : public Job {
public:
    struct Shape {
        std::vector<NodeId> clients;
        std::vector<NodeId> servers;
        std::uint64_t request_bytes;
        /// Of Unit::sizes.
        Value response;
        /// Each client's calls; 0 for as many as the run has time for.
        std::uint64_t rounds;
    };
    /// What a message's number says.
    struct Place {
        std::uint64_t call;
        std::size_t server;
        bool is_response;
    };
    /// Of all clients together. A message's number then fits its type with any number of servers.
    static constexpr std::uint64_t most_calls = std::uint64_t{1} << 36;

    Calls(Shape shape, const Identity& identity, std::uint64_t seed)
        : shape_(std::move(shape)), identity_(identity), seed_(seed) {}

    const std::vector<NodeId>& clients() const { return shape_.clients; }
    const std::vector<NodeId>& servers() const { return shape_.servers; }
    std::uint64_t number_of(Place place) const {
        return 2 * (place.call * servers().size() + place.server) + place.is_response;
    }
    Place place_of(std::uint64_t number) const {
        return {number / 2 / servers().size(), number / 2 % servers().size(), number % 2 == 1};
    }
    /// For the pause that follows a call. It depends on nothing that happens in the run.
    sim::Random random_after(std::uint64_t call) const {
        return Identity(identity_).add("think").add(call).stream(seed_);
    }

    /// Without an end to them, the messages cannot have rows.
    std::uint64_t messages() const override { return lasts_as_long_as_run() ? 0 : number_of({calls()}); }
    std::uint64_t control_messages() const override { return number_of({calls()}) - messages(); }
    JobMessage message(std::uint64_t number) const override;
    Volume volume() const override;
    bool lasts_as_long_as_run() const override { return shape_.rounds == 0; }

    std::uint64_t calls() const override {
        return clients().size() * (lasts_as_long_as_run() ? most_calls / clients().size() : shape_.rounds);
    }
    Call call(std::uint64_t number) const override {
        return {clients()[number % clients().size()], number / clients().size()};
    }

private:
    Shape shape_;
    Identity identity_;
    std::uint64_t seed_;
};

}  // namespace fmsim::models
