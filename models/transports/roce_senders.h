#pragma once

#include <vector>

#include "models/transports/endpoints.h"

namespace fmsim::models {

/// The sending ends of RoCE flows, with go-back-N recovery. Flows do not push packets into a queue: each port's
/// network card takes one from the flow whose turn it is, when its link is free and not paused.
class RoceSenders : public Senders {
public:
    using Senders::Senders;

    void start(FlowIndex flow, const Ideal& route);
    /// An acknowledgement, positive or negative, or a congestion notification.
    void on_feedback(const Event& packet);
    void on_timer(std::uint32_t number);
    void on_nic_free(const Event& event);
    /// The port may have been paused, and no longer is.
    void on_unpaused(const Port& port);

    void shrink() { senders_.shrink(); }
    std::size_t live() const { return senders_.in_use(); }
    const Sender& sender(std::uint32_t number) const { return senders_[number]; }
    void archive(Archive& archive, FlowId flow);
    void save_cards(Archive& archive);
    void load_cards(Archive& archive);

private:
    struct RoceSender : Sender {
        Time timeout{};
        /// The packet to send next; behind `sent` after going back.
        std::uint64_t next = 0;
        /// News of packets sent before this is no reason to go back.
        Time went_back_at{};
        /// How often it has gone back since anything new was acknowledged.
        std::uint32_t fruitless_returns = 0;
        /// After a timeout one packet is sent as a probe, and nothing more until there is an answer.
        enum class Probe : std::uint8_t { no, due, sent } probe = Probe::no;
        Time timed_out_at{};
        /// The card in which it waits for its turn, or 0.
        std::uint32_t card = 0;
    };

    struct Turn {
        Time at;
        std::uint32_t label;
        friend auto operator<=>(const Turn&, const Turn&) = default;
    };

    struct Card {
        Port* port = nullptr;
        Time free_at{};
        Time wake_at = sim::never;
        /// A heap, earliest first.
        std::vector<Turn> turns;
    };

    RoceSender& make(FlowIndex flow);
    void end(RoceSender& sender);
    bool take_ack(RoceSender& sender, const Event& ack);
    static bool can_send(const RoceSender& sender);
    void offer(RoceSender& sender);
    std::uint32_t card_of(Port& port);
    void serve(std::uint32_t card_number);
    void send(RoceSender& sender, Card& card);
    void archive_card(Archive& archive, std::uint32_t card_number);

    Pool<RoceSender> senders_;
    Pool<Card> cards_;
    /// By this rank's index of a port.
    std::vector<std::uint32_t> card_numbers_;
};

}  // namespace fmsim::models
