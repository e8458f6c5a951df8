#pragma once

#include <vector>

#include "fm/wire.h"

namespace fmsim::fm {

/// A message that its transport could not take at once, and how far it has got.
class Outgoing {
public:
    /// Borrows the bytes of `pieces`, none of which is empty, until keep_copy is called.
    Outgoing(const FrameHeader& header, std::span<const ByteView> pieces);

    /// Hands over as many frames as fit. Returns whether any did.
    bool advance(Transport& transport, int to);
    bool sent() const { return header_.kind == FrameKind::continuation && unsent_bytes_ == 0; }
    bool needs_clearance() const { return header_.length > longest_eager_bytes; }
    /// Copies what is still unsent, so that the sender may reuse its memory. That counts against the rank `cause`.
    void keep_copy(int cause);
    int cause() const { return cause_; }
    /// The memory that keep_copy has tied up.
    std::size_t copied_bytes() const { return copied_bytes_; }

private:
    void gather_next_frame(std::size_t payload_bytes);
    void drop_front(std::size_t bytes);

    FrameHeader header_;
    std::vector<ByteView> pieces_;
    std::size_t next_piece_ = 0;
    std::size_t unsent_bytes_ = 0;
    std::vector<ByteView> parts_;
    std::unique_ptr<std::byte[]> copy_;
    std::size_t copied_bytes_ = 0;
    int cause_ = any;
};

}  // namespace fmsim::fm
