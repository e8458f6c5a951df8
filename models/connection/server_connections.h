#pragma once

#include <fmsim/models/program.h>

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "models/connection/flow_table.h"
#include "models/core/periods.h"
#include "models/link/scale_up_links.h"
#include "models/readings.h"

namespace fmsim::models {

/// The connections between two GPUs of one server. They have no transport: messages go over the ScaleUpLinks in chunks,
/// and in order. Both ends are always on one rank, so all of a connection's state is kept with its sender.
///
/// A chunk's arrival is an event. Its departure is one only if it has had to wait.
class ServerConnections {
public:
    ServerConnections(RankContext& rank, Connections& connections, ScaleUpLinks& links);

    /// These two are at the node that is acting. The flow has its records, and a connection to itself.
    void start(FlowIndex flow);
    void post(std::uint32_t program, const Posting& posting);
    /// For `chunk_turn`, `chunk` and `chunks_acknowledged`.
    void on_event(const Event& event);

    /// These two take any flow of the spec, and give nothing unless it is under way here.
    std::optional<std::uint64_t> arrived_bytes(FlowId flow);
    void read(FlowId flow, FlowState& state);
    void add_unfinished(FlowShares& shares);
    void add_busy_periods(Time end, std::vector<Period>& periods) const;

    // server_connections_archive.cc
    void save(const NodeArchives& archives);
    /// After the FlowTable.
    void load(Archive& archive);
    void release(std::span<const NodeId> nodes);
    bool expects(const Event& saved) const;

private:
    struct Message {
        /// Of a posted message without a row, `none`.
        FlowIndex flow;
        bool is_signaled;
        std::uint64_t number;
        std::uint64_t bytes;
        /// The receiver hears of the message at multiples of this.
        std::uint64_t chunk_bytes;
        std::uint64_t ready_bytes;
        /// When its turn on the connection comes.
        Time start;
        std::uint64_t sent_bytes = 0;
        std::uint64_t arrived_bytes = 0;
        std::uint64_t sent_chunks = 0;
        std::uint64_t arrived_chunks = 0;
        Time finish = sim::never;
        Time max_delay{};
        sim::Uint128 total_delay = 0;

        /// Where the chunk that begins at `offset` ends.
        std::uint64_t end_of_chunk(std::uint64_t offset) const;
    };

    struct Connection {
        /// `none` while its place is vacant.
        NodeId to = none;
        /// `none` for a flow's.
        std::uint32_t program = none;
        std::uint64_t name = 0;
        /// Those before `first` are done, and those before `sending` have been sent.
        std::vector<Message> messages = {};
        std::size_t first = 0;
        std::size_t sending = 0;
        bool has_turn = false;
        Time busy_since{};
        /// Of its latest chunk: when it has left the sender, when the next may follow, and when it arrives.
        Time left_at{};
        Time next_at{};
        Time arrival{};
        /// Of its latest message that is whole.
        Time acknowledged_at{};

        std::span<const Message> unfinished() const { return std::span(messages).subspan(first); }
        bool has_chunk_ready() const;
    };

    /// A connection's place in the line for its GPU's way out.
    struct Turn {
        Time from;
        std::uint64_t order;
        std::uint32_t connection;
        friend auto operator<=>(const Turn&, const Turn&) = default;
    };

    struct Gpu {
        std::vector<Connection> connections;
        std::vector<std::uint32_t> vacant;
        /// By program, receiver and JobMessage::connection. They stay, as most are used again.
        std::map<std::tuple<std::uint32_t, NodeId, std::uint64_t>, std::uint32_t> named;
        /// A heap, with the earliest on top.
        std::vector<Turn> turns;
        std::uint64_t turns_given = 0;
        Time timer_at = sim::never;
    };

    /// Of an endless flow: more than can ever be sent.
    static constexpr std::uint64_t endless_bytes = std::numeric_limits<std::int64_t>::max();

    Gpu& gpu_at(NodeId node);
    static std::uint32_t open(Gpu& gpu, Connection connection);
    void append(Connection& connection, const Message& message);
    void line_up(Gpu& gpu, std::uint32_t number);
    void serve(Gpu& gpu);
    void send_chunk(Gpu& gpu, std::uint32_t number);
    void on_chunk(const Event& event);
    void on_acknowledged(const Event& event);
    Time acknowledge(NodeId from, Connection& connection);
    void end_message(NodeId from, Connection& connection, Time ended);

    const Message* find(FlowId flow);
    void start_row(const Connection& connection, const Message& message);
    /// Lowers the ideal times of a flow to those of the links as they are now.
    void note_ideal_times(const Message& message);
    SourceShare source_share(const Message& message);
    SinkShare sink_share(const Message& message) const;
    bool has_started_row(const Connection& connection, const Message& message) const;
    const TransportTraits& traits_of(FlowIndex flow);

    void archive_connection(Archive& archive, NodeId from, Connection& connection);
    void archive_message(Archive& archive, NodeId from, const Connection& connection, Message& message);
    void archive_gpu(Archive& archive, NodeId node, Gpu& gpu);

    RankContext& rank_;
    Connections& connections_;
    ScaleUpLinks& links_;
    /// By node, as far as the spec's scale_up_ports go. Null until it sends.
    std::vector<std::unique_ptr<Gpu>> gpus_;
};

}  // namespace fmsim::models
