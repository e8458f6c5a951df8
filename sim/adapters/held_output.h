// Holds back all that a rank's program writes, so that a parallel attempt can be given up without a trace.
//
// The adapter's library replaces the C library's calls for this: open, write, fopen, unlink, mkdir and their kin, with
// the standard streams of C and C++. What cannot be held back or repeated makes the job fall back before it happens:
// starting a program or a thread, opening a socket, reading standard input or a file that is held back, renaming.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string_view>
#include <vector>

namespace fmsim::sim::adapters {

/// The place of a write among those of all ranks. It never decreases on a rank. At equal places, what all ranks write
/// alike comes first, and then each rank's own.
using Order = std::array<std::uint64_t, 3>;

enum class Voice : std::uint8_t {
    alike,  ///< Every rank writes this, and it comes out once. The job falls back if they differ.
    own,    ///< Only this rank writes this.
    muted,  ///< This rank stands in for another, and what it writes is dropped.
};

struct Writer {
    Voice voice = Voice::alike;
    Order order{};
};

/// Starts to hold back, if `fmsim launch` asks for it. Call it from the library's constructor. Without a call nothing
/// is replaced in effect, as on one rank.
void start_holding();
/// From start_holding until Rank::commit.
bool is_holding();
/// Whether this thread's calls are held back now: it is the program's, and not Unheld.
bool runs_program();

/// Whose writes follow. It is cheap enough for every event. A buffer of the host's own must be flushed before it.
void set_writer(const Writer& writer);
const Writer& writer();

/// As write(2), to a descriptor that the program has opened, whether it is held back or not. It also works in Unheld.
void write_to(int descriptor, std::string_view bytes);

/// For an adapter that learns the order of events only after they have run. After a first call, writes stay in memory
/// until the next, which gives them their final places.
void reorder_writes(const std::function<Order(const Order&)>& final_order);

/// The open std::ofstreams that all ranks have opened alike.
std::vector<const std::ios*> merged_file_streams();

/// While one lives, this thread's calls reach the system: for the adapter's own files, threads and messages.
class Unheld {
public:
    /// With false it holds back again, for the program's code that runs within the adapter's.
    explicit Unheld(bool passes = true);
    Unheld(const Unheld&) = delete;
    ~Unheld();

private:
    bool held_before_;
};

}  // namespace fmsim::sim::adapters
