#pragma once

#include <tcl.h>

#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/adapters/ns2/packet_uids.h"
#include "sim/adapters/ns2/peers.h"

namespace fmsim::sim::ns2 {

/// What ns-2's C++ code prints, to Tcl's channels and to the standard streams. Only rank 0 has the channels. What one
/// rank's objects print is collected, and rank 0 writes it when its turn has come.
class Output {
public:
    Output(Peers& peers, PacketUids& uids, Tcl_Interp* tcl);

    /// The script has opened or closed a channel. Every rank notes it.
    void opened(const std::string& name);
    void closed(const std::string& name);

    /// What ns-2 is to hold in place of a channel; null if none of this name is open.
    Tcl_Channel token(const char* name) const;
    static bool is_token(Tcl_Channel channel) { return reinterpret_cast<std::uintptr_t>(channel) % 2 == 1; }

    void write(Tcl_Channel token, std::string_view text);
    void flush(Tcl_Channel token);
    /// Returns false unless `stream` is one that stands in for a standard stream.
    bool flush(FILE* stream);

    /// Whether what is printed is collected. If not, all ranks print the same, and rank 0 writes it at once.
    void set_collecting(bool collecting);
    /// The caller takes it away.
    std::string& collected() { return collected_; }
    /// On rank 0: writes what some rank has collected.
    void deliver(std::string_view collected);

    /// `text` with a packet's true uid in place of its stand-in, valid until the next call.
    std::string_view corrected(std::string_view text);

private:
    /// Standard output and standard error as C has them, and then Tcl's channels in the order of opening.
    using Stream = std::uint32_t;

    struct StandardStream {
        Output* output;
        Stream number;
        FILE** variable;
        std::ostream* cpp_stream;
        FILE* real_file = nullptr;
        std::streambuf* real_buffer = nullptr;
        FILE* stand_in = nullptr;
        std::unique_ptr<std::streambuf> stand_in_buffer;
    };

    /// Without a text, it flushes.
    void print(Stream stream, std::optional<std::string_view> text);
    void write_out(Stream stream, std::optional<std::string_view> text);

    Peers& peers_;
    PacketUids& uids_;
    Tcl_Interp* tcl_;
    std::array<StandardStream, 2> standard_;
    std::vector<Tcl_Channel> channels_;  ///< By stream. Null when it is closed, and on other ranks than 0.
    std::unordered_map<std::string, Stream> open_;
    bool collecting_ = false;
    std::string collected_;
};

}  // namespace fmsim::sim::ns2
