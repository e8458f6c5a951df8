#pragma once

#include "scenarios/cli/earliest_arrivals.h"
#include "scenarios/drive/driven_run.h"
#include "sim/federate/transfer_network.h"

namespace fmsim::scenarios::cli {

/// A run as the network of a federation. Its first rank takes the hub's calls, and has the others make them too.
class ServedNetwork final : public sim::TransferNetwork {
public:
    /// All three must outlive it. `team` is the run's.
    ServedNetwork(DrivenRun& run, sim::Team& team, const fm::Job& job);
    ~ServedNetwork() override;
    ServedNetwork(const ServedNetwork&) = delete;
    ServedNetwork& operator=(const ServedNetwork&) = delete;

    // For the first rank.
    sim::NetworkOutline outline() const;
    Reached advance(sim::Time now, std::span<const sim::TransferSpec> transfers, sim::Time last) override;
    /// Runs the scenario's own traffic to its end.
    void run_out();
    /// Makes the present time the end.
    void stop();

    /// For the other ranks. Returns with run_out or stop.
    void follow();

private:
    enum class Task : std::int64_t { advance, run_out, stop };
    struct Order {
        Task task;
        sim::Time now{};
        sim::Time last{};
        sim::Time quiet_until{};  ///< Nothing arrives up to and at this time, which is not after `last`.
    };

    Reached give(const Order& order, std::span<const sim::TransferSpec> transfers = {});
    Reached carry_out(const Order& order, std::span<const sim::TransferSpec> transfers);
    /// Returns whether it stopped at a callback.
    bool run_through(sim::Time last);

    /// Gives every rank those of all.
    Reached take_outcomes();

    DrivenRun& run_;
    sim::Team& team_;
    const fm::Job& job_;
    std::vector<NodeId> nodes_;                          ///< By the federation's number of a host,
    std::vector<sim::HostId> hosts_;                     ///< and the other way round.
    std::optional<EarliestArrivals> earliest_arrivals_;  ///< On the first rank.
    std::vector<Outcome> outcomes_;                      ///< This rank's, not yet gathered.
};

}  // namespace fmsim::scenarios::cli
