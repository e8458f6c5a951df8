#include "fm/job/control_link.h"

#include <sys/socket.h>

#include "fm/job/fields.h"

namespace fmsim::fm {

constexpr std::size_t max_control_frame_bytes = 64 << 20;

ControlLink::Packet ControlLink::packet(Control kind, std::string_view body) {
    return std::make_shared<const std::string>(pack({static_cast<char>(kind) + std::string(body)}));
}

ControlLink::ControlLink(int rank, tcp::Stream stream)
    : stream_(std::move(stream)), reader_(rank, max_control_frame_bytes) {}

pollfd ControlLink::watch() const {
    const bool writes = !unsent_.empty() || stream_.has_unsent();
    return {stream_.descriptor(), static_cast<short>(POLLIN | (writes ? POLLOUT : 0)), 0};
}

void ControlLink::send(Packet packet) {
    if (hanging_up_) return;
    unsent_.push_back(std::move(packet));
    write_unsent();
}

void ControlLink::hang_up() {
    hanging_up_ = true;
    write_unsent();
}

void ControlLink::write_unsent() try {
    stream_.flush();
    while (!unsent_.empty()) {
        const ByteView rest = std::as_bytes(std::span(*unsent_.front())).subspan(written_);
        written_ += stream_.write({&rest, 1});
        if (written_ < unsent_.front()->size()) return;
        unsent_.pop_front();
        written_ = 0;
    }
    if (hanging_up_ && !stream_.has_unsent()) ::shutdown(stream_.descriptor(), SHUT_WR);
} catch (const tcp::StreamBroken&) {
    // This is left to the next read, which first delivers the peer's last words.
}

void ControlLink::serve(const std::function<void(Control, std::string_view)>& on_message) {
    write_unsent();
    do {
        const std::size_t count = stream_.read(reader_.room());
        if (count > 0) last_heard_ = Clock::now();
        reader_.commit(count,
                       [&](ByteView frame) { on_message(static_cast<Control>(frame[0]), text_of(frame.subspan(1))); });
    } while (stream_.has_unread());
}

}  // namespace fmsim::fm
