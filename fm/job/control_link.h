#pragma once

#include <chrono>
#include <deque>
#include <functional>

#include "fm/frame_stream.h"
#include "fm/tcp/stream.h"

namespace fmsim::fm {

/// The first byte of a control frame.
enum class Control : char { heartbeat, gather, failure, goodbye, blocked, exiting };

/// The connection between rank 0 and one other rank that carries no user's message. No call blocks.
class ControlLink {
public:
    using Clock = std::chrono::steady_clock;

    /// A frame with its size in front. Links share it: the answer to a gather grows with the ranks, and goes to each.
    using Packet = std::shared_ptr<const std::string>;
    static Packet packet(Control kind, std::string_view body = {});

    ControlLink(int rank, tcp::Stream stream);

    pollfd watch() const;
    Clock::time_point last_heard() const { return last_heard_; }
    void excuse_silence() { last_heard_ = Clock::now(); }

    void send(Packet packet);
    /// Closes our direction once all is written. Closing both at once could destroy what is still on its way.
    void hang_up();
    /// Writes and reads what it can. Throws StreamBroken once the peer has gone, and PeerUnreachable for nonsense.
    void serve(const std::function<void(Control, std::string_view)>& on_message);

private:
    void write_unsent();

    tcp::Stream stream_;
    FrameReader reader_;
    std::deque<Packet> unsent_;
    std::size_t written_ = 0;  ///< Of the first of them.
    Clock::time_point last_heard_ = Clock::now();
    bool hanging_up_ = false;
};

}  // namespace fmsim::fm
