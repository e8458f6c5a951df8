"""Two federates in Python pass a ball over a link of 0.1 s: fmsim launch -n 2 -- python3 ping_pong.py LIBRARY"""

import ctypes
import math
import sys
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

DELAY = 0.1


class Message(ctypes.Structure):
    _fields_ = [("time", c_int64), ("sender", c_int), ("bytes", c_void_p), ("length", c_size_t)]


fmsim = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libfmsim.so.0")
fmsim.fmsim_last_error.restype = c_char_p


def check(status: int) -> None:
    if status != 0:
        sys.exit(fmsim.fmsim_last_error().decode())


federate = c_void_p()
check(fmsim.fmsim_federate_join(None, 0, byref(federate)))
me = fmsim.fmsim_federate_id(federate)
lookahead = c_int64()
check(fmsim.fmsim_time_from_seconds(c_double(DELAY), byref(lookahead)))
check(fmsim.fmsim_federate_declare_channel(federate, 1 - me, lookahead))


def throw(ball: int, time: float) -> None:
    data = bytes([ball])
    check(fmsim.fmsim_federate_send_seconds(federate, 1 - me, c_double(time), data, c_size_t(len(data))))


if me == 0:
    throw(1, DELAY)
now = c_double()
message = Message()
while now.value != math.inf:
    check(fmsim.fmsim_federate_advance_seconds(federate, c_double(math.inf), byref(now)))
    while fmsim.fmsim_federate_receive(federate, byref(message)):
        ball = ctypes.string_at(message.bytes, message.length)[0]
        print(f"ball {ball} reached federate {me} at {now.value} s", flush=True)
        if ball < 6:
            throw(ball + 1, now.value + DELAY)
check(fmsim.fmsim_federate_leave(federate, None))
