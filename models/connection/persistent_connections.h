#pragma once

#include <fmsim/models/program.h>

#include <deque>
#include <map>

#include "models/connection/flow_table.h"
#include "models/connection/message_queue.h"
#include "models/stalls.h"

namespace fmsim::models {

/// The connections on which programs post the messages of their jobs. To its transport, each is an unplanned flow whose
/// data grows. Its packets carry the label of their message where the receiver or a row needs that: at the end of each
/// chunk, and throughout a message that has a row. Where links are captured, all packets have one. Labels decide
/// nothing else, so rows change no outcome.
///
/// A message's row has records in the FlowTable like any flow's, from its turn on the connection.
class PersistentConnections {
public:
    PersistentConnections(RankContext& rank, Connections& connections)
        : rank_(rank), connections_(connections), labels_all_(!rank.spec.record.captures.empty()) {}

    // What a program does at the node that is acting.
    void post(std::uint32_t program, const Posting& posting);
    void close_when_drained(std::uint32_t program);

    // For a sender's transport.
    std::uint64_t bytes_in(const Source& source, std::uint64_t count);
    std::uint32_t payload_of(const Source& source, std::uint64_t packet);
    /// Counts a packet that is about to leave, and labels it if it needs that.
    void label(const Source& source, Packet& packet);
    void note_timeout(const Source& source);
    /// After a hook of the sender that has left its stretch. Returns whether the connection should close.
    bool follow(Source& source);
    void on_close(Source& source);
    /// After a driver has set the hold of a message that has started.
    void renew_hold(Source& source) { keep_to_hold(source, ends_of(source.index_).posted.started().back().label); }

    /// Before and after the receiver's hook. `label` is that of the packet, or null.
    void before_delivery(FlowIndex connection, const Packet& packet, const MessageLabel* label);
    void after_delivery(FlowIndex connection, NodeId from);
    bool labels_all() const { return labels_all_; }
    /// If labels_all: for any packet that a receiver sends.
    void label_reply(Packet& packet);

    /// Of a job's message, or `none`.
    FlowId row_of(std::uint32_t program, std::uint64_t number) const;
    /// Those that are open, but have nothing to send or to wait for.
    std::size_t idle() const { return idle_; }
    /// For a message that has a row, and has started.
    SourceShare share_of(const Source& source, const PostedMessage& message);
    /// Adds the shares of the rows that a connection is sending.
    void add_unfinished(const Source& source, std::vector<SourceShare>& shares);
    /// For the row of a message that has started at this rank. Null once the message has ended.
    std::pair<Source*, const PostedMessage*> find(FlowId row);
    std::vector<GiveUp> give_ups() const;

    // persistent_connections_archive.cc
    /// The first is for a connection's sending end, after its Source.
    void archive_sender(Archive& archive, Source& source);
    void archive_receiver(Archive& archive, FlowIndex connection);
    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// For ends that leave this rank, or are gone.
    void release_sender(const Source& source);
    void release_receiver(FlowIndex connection) { ends_of(connection).incoming = {}; }
    void release_give_ups();

private:
    struct Name {
        NodeId from;
        std::uint32_t program;
        NodeId to;
        std::uint64_t connection;
        friend auto operator<=>(const Name&, const Name&) = default;
    };
    struct Ends {
        SendQueue posted;
        ReceiveQueue incoming;
        bool is_idle = false;
        bool closes = false;
        bool is_held = false;
    };

    Ends& ends_of(FlowIndex connection) {
        const std::size_t position = connection ^ unplanned_bit;
        if (position >= ends_.size()) [[unlikely]]
            ends_.resize(position + 1);
        return ends_[position];
    }
    Name name_of(const Source& source) const;
    void require_own(const MessageLabel& label, FlowIndex connection) const;
    void append(Source& source, std::uint32_t program, const Posting& posting);
    /// For the observer, as soon as a message's turn has come: its first packets may leave before start_row.
    [[gnu::cold]] void announce(const Source& source, const MessageLabel& label);
    Hold hold_of(const MessageLabel& label) const;
    /// A message's hold is its connection's from its turn until that of the next.
    void keep_to_hold(Source& source, const MessageLabel& label);
    void start_row(const Source& source, const MessageLabel& label);
    void end_row(const Source& source, const PostedMessage& message, Time ended);
    void set_stretch(Source& source, const SendQueue& posted) const;
    void set_idle(Source& source, Ends& ends, bool is_idle);

    RankContext& rank_;
    Connections& connections_;
    const bool labels_all_;
    /// By position among the unplanned flows. They never move, as a program may open one while another is in hand.
    std::deque<Ends> ends_;
    /// The open ones from this rank's nodes.
    std::map<Name, FlowIndex> open_;
    /// What is posted on these is never sent.
    std::map<Name, GiveUp> failed_;
    std::size_t idle_ = 0;
};

}  // namespace fmsim::models
