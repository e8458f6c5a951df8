#include "fm/outgoing.h"

#include <algorithm>

namespace fmsim::fm {

Outgoing::Outgoing(const FrameHeader& header, std::span<const ByteView> pieces)
    : header_(header), pieces_(pieces.begin(), pieces.end()) {
    for (const ByteView piece : pieces) unsent_bytes_ += piece.size();
}

bool Outgoing::advance(Transport& transport, int to) {
    bool moved = false;
    while (!sent()) {
        const std::size_t payload_bytes = std::min(transport.frame_bytes_for(to) - sizeof header_, unsent_bytes_);
        gather_next_frame(payload_bytes);
        if (!transport.try_send(to, {parts_, sizeof header_ + payload_bytes})) break;
        drop_front(payload_bytes);
        header_.kind = FrameKind::continuation;
        moved = true;
    }
    return moved;
}

void Outgoing::keep_copy(int cause) {
    cause_ = cause;
    copied_bytes_ = sizeof *this + unsent_bytes_;
    if (unsent_bytes_ == 0) return;
    copy_ = std::make_unique_for_overwrite<std::byte[]>(unsent_bytes_);
    Frame{std::span(pieces_).subspan(next_piece_), unsent_bytes_}.copy_to(copy_.get());
    pieces_.assign(1, {copy_.get(), unsent_bytes_});
    next_piece_ = 0;
}

void Outgoing::gather_next_frame(std::size_t payload_bytes) {
    parts_.assign(1, bytes_of(header_));
    for (std::size_t index = next_piece_; payload_bytes > 0; ++index) {
        parts_.push_back(pieces_[index].first(std::min(payload_bytes, pieces_[index].size())));
        payload_bytes -= parts_.back().size();
    }
}

void Outgoing::drop_front(std::size_t bytes) {
    unsent_bytes_ -= bytes;
    while (bytes > 0 && bytes >= pieces_[next_piece_].size()) bytes -= pieces_[next_piece_++].size();
    if (bytes > 0) pieces_[next_piece_] = pieces_[next_piece_].subspan(bytes);
}

}  // namespace fmsim::fm
