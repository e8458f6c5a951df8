"""delayed_loopback.py MILLISECONDS COMMAND...: runs a command whose packets to 127.0.0.1 take that long.

It changes the routes, so start it under `unshare --net`. Many kernels lack netem, so a TUN device holds the packets.
"""

import fcntl
import os
import select
import struct
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000  # From <linux/if_tun.h>.
# What this machine sends goes out by the device, and only what comes in by it is delivered.
ROUTES = """link set lo up
link set delay mtu 65000 up
route add 127.0.0.0/8 dev delay src 127.0.0.1 table 100
rule add pref 10 iif lo lookup 100
rule add pref 20 lookup local
rule del pref 0
"""


def open_device() -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"delay", IFF_TUN | IFF_NO_PI))
    for name in "route_localnet", "accept_local":
        Path("/proc/sys/net/ipv4/conf/delay", name).write_text("1")
    subprocess.run(["ip", "-batch", "-"], input=ROUTES, text=True, check=True)
    return device


def main(milliseconds: str, *command: str) -> int:
    if subprocess.check_output(["ip", "-oneline", "link", "show", "up"]):
        sys.exit("this is not a new network namespace")
    device = open_device()
    held: deque[tuple[float, bytes]] = deque()
    process = subprocess.Popen(command)
    while process.poll() is None:
        if select.select([device], [], [], max(held[0][0] - time.monotonic(), 0) if held else 0.05)[0]:
            held.append((time.monotonic() + float(milliseconds) / 1000, os.read(device, 65536)))
        while held and held[0][0] <= time.monotonic():
            os.write(device, held.popleft()[1])
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
