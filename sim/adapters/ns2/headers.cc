#include "sim/adapters/ns2/headers.h"

#include <algorithm>
#include <string_view>

#include "sim/adapters/ns2/tcl_values.h"

namespace fmsim::sim::ns2 {
namespace {

/// The large headers that only classes which we refuse fill in.
constexpr std::string_view unused = "IMEP TORA SR AODV AOMDV MDART Diffusion LRWPAN";

constexpr std::string_view used =
    "Flags IP Src_rt QS Resv Message RTP TCP TCPA Snoop rtProtoDV CtrMcast mcastCtrl SRM aSRM SRMEXT Encap Mac LL RAP "
    "TFRC TFRC_ACK Ping PGM PGM_SPM PGM_NAK XCP";

// A removed header has the offset 0.
constexpr std::string_view offsets_and_lengths = R"(
    set places {}
    foreach name $argument {
        set header PacketHeader/$name
        if {[$header offset] > 0} { lappend places [$header offset] [$header set hdrlen_] }
    }
    return $places)";

constexpr std::string_view those_removed = R"(
    lmap name $argument { if {[PacketHeader/$name offset] > 0} continue; set name })";

}  // namespace

std::vector<bool> bytes_in_use(Tcl_Interp* tcl, std::size_t header_bytes) {
    std::vector<bool> in_use(header_bytes, true);
    const std::vector<std::string> places = ask(tcl, offsets_and_lengths, unused);
    for (std::size_t at = 0; at < places.size(); at += 2) {
        const std::size_t offset = std::stoul(places[at]), length = std::stoul(places[at + 1]);
        if (offset + length <= header_bytes)
            std::fill_n(in_use.begin() + static_cast<std::ptrdiff_t>(offset), length, false);
    }
    return in_use;
}

std::vector<std::string> removed_headers(Tcl_Interp* tcl) { return ask(tcl, those_removed, used); }

}  // namespace fmsim::sim::ns2
