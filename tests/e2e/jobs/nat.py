"""nat.py DEVICE: a NAT between the machines 10.N.0.2, which see each other as 10.200.0.N.

A machine whose N is 100 or more can call out, but can be called only at port 7000, as behind a home router that
forwards that port.
"""
import fcntl
import os
import struct
import sys

TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001
TCP, SYN, ACK = 6, 0x02, 0x10
FORWARDED_PORT = struct.pack("!H", 7000)


def checksum(data: bytes) -> bytes:
    total = int.from_bytes(data + b"\0" * (len(data) % 2), "big") % 0xFFFF
    return struct.pack("!H", (0xFFFF - total) % 0xFFFF)


def translate(packet: bytes) -> bytes | None:
    if packet[0] != 0x45 or packet[9] != TCP:
        return None
    sender, receiver, segment = packet[13], packet[19], packet[20:]
    if receiver >= 100 and segment[13] & (SYN | ACK) == SYN and segment[2:4] != FORWARDED_PORT:
        return None
    ends = bytes([10, 200, 0, sender, 10, receiver, 0, 2])
    pseudo_header = ends + struct.pack("!HH", TCP, len(segment))
    return (packet[:10] + checksum(packet[:10] + ends) + ends
            + segment[:16] + checksum(pseudo_header + segment[:16] + segment[18:]) + segment[18:])


def main() -> None:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", sys.argv[1].encode(), IFF_TUN_NO_PI))
    while True:
        if packet := translate(os.read(device, 65536)):
            os.write(device, packet)


if __name__ == "__main__":
    main()
