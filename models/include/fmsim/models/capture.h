// The bytes of packets in pcap files.
#pragma once

#include <fmsim/models/packet.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace fmsim::models {

/// The message that a captured packet carries or answers, and where that begins in its connection.
struct CapturedMessage {
    std::uint64_t bytes = 0;  ///< 0 for an endless one.
    std::uint64_t first_packet = 0;
    std::uint64_t first_byte = 0;
    std::uint64_t ordinal = 0;  ///< How many came before it.

    /// Of the payload in the message's packets before this one of the connection.
    std::uint64_t bytes_before(std::uint64_t packet, std::uint32_t payload_bytes) const {
        const std::uint64_t in_full_packets = (packet - std::min(packet, first_packet)) * payload_bytes;
        return bytes ? std::min(in_full_packets, bytes) : in_full_packets;
    }
};

/// An IPv4 packet that is being written, in network byte order.
class IpPacket {
public:
    static constexpr std::size_t header_bytes = 20;
    static constexpr std::uint8_t udp = 17;

    /// RFC 791. Node n has the address 10.0.0.1 plus n.
    IpPacket(const Packet& packet, std::uint8_t protocol) : protocol_(protocol) {
        constexpr std::uint32_t first_address = 0x0a000001;
        constexpr std::uint16_t do_not_fragment = 0x4000;
        put(0x45, 1);
        put(packet.has(flag::marked) ? 3 : packet.has(flag::ecn_capable) ? 2 : 0, 1);  // RFC 3168
        put(0, 4);
        put(do_not_fragment, 2);
        put(64, 1);
        put(protocol, 1);
        put(0, 2);
        put(first_address + packet.source, 4);
        put(first_address + packet.destination, 4);
    }

    /// RFC 768, from the connection's own port.
    static IpPacket begin_udp(const Packet& packet, std::uint16_t destination_port) {
        IpPacket out(packet, udp);
        out.put(sender_port(packet), 2);
        out.put(destination_port, 2);
        out.put(0, 4);
        return out;
    }

    // Wireshark ties no protocol to a port above 60001, so it takes the payload for plain data.
    static std::uint16_t sender_port(const Packet& packet) {
        return static_cast<std::uint16_t>(61000 + packet.connection % 4000);
    }
    static std::uint16_t receiver_port(const Packet& packet) {
        return static_cast<std::uint16_t>(60100 + packet.connection / 4000 % 900);
    }

    void put(std::uint64_t value, int length) {
        while (length-- > 0) bytes += static_cast<char>(value >> (8 * length));
    }
    void put_zeros(std::size_t count) { bytes.append(count, '\0'); }

    /// Sets the lengths, and the checksum of the IP header.
    void finish() {
        if (protocol_ == udp) set_16(header_bytes + 4, bytes.size() - header_bytes);
        set_16(2, bytes.size());
        set_16(10, checksum(std::string_view(bytes).substr(0, header_bytes), 0));
    }
    /// Of a finished packet: sets the checksum that lies `at` bytes into its segment.
    void set_segment_checksum(std::size_t at) {
        // The addresses, which belong to the pseudo-header, directly precede the segment.
        const std::uint16_t sum =
            checksum(std::string_view(bytes).substr(header_bytes - 8), protocol_ + bytes.size() - header_bytes);
        set_16(header_bytes + at, sum == 0 && protocol_ == udp ? 0xffff : sum);
    }

    std::string bytes;

private:
    void set_16(std::size_t at, std::uint64_t value) {
        bytes[at] = static_cast<char>(value >> 8);
        bytes[at + 1] = static_cast<char>(value);
    }

    /// RFC 1071.
    static std::uint16_t checksum(std::string_view text, std::uint64_t sum) {
        for (std::size_t i = 0; i < text.size(); ++i) sum += static_cast<std::uint8_t>(text[i]) << (i % 2 ? 0 : 8);
        while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
        return static_cast<std::uint16_t>(~sum);
    }

    std::uint8_t protocol_;
};

/// A UDP datagram of the packet's length, full of zeros.
inline std::string as_datagram(const Packet& packet) {
    IpPacket out = IpPacket::begin_udp(packet, IpPacket::receiver_port(packet));
    if (packet.bytes > out.bytes.size()) out.put_zeros(packet.bytes - out.bytes.size());
    out.finish();
    out.set_segment_checksum(6);
    return std::move(out.bytes);
}

}  // namespace fmsim::models
