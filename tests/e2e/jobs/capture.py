"""capture.py INTERFACE FILE COMMAND...: runs the command, and writes all frames that pass the interface meanwhile."""
import socket
import subprocess
import sys

ALL_PROTOCOLS, SO_RCVBUFFORCE = 3, 33


def main() -> int:
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 256 << 20)
    tap.bind((sys.argv[1], ALL_PROTOCOLS))
    status = subprocess.run(sys.argv[3:]).returncode
    tap.setblocking(False)
    with open(sys.argv[2], "wb") as file:
        try:
            while True:
                file.write(tap.recv(1 << 17))
        except BlockingIOError:
            return status


if __name__ == "__main__":
    sys.exit(main())
