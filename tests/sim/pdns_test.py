"""pdns_test.py FMSIM PROGRAM [TRANSPORT...]: pdns_program.c over shm, tcp and those of gm and mpi that are built."""

import os
import subprocess
import sys
import unittest

FMSIM, PROGRAM, *BUILT = sys.argv[1:]
# These let Open MPI run on few cores, in a container, and under a leak checker.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "ASAN_OPTIONS": "detect_leaks=0",
}


def launch(federates: int, variation: str = "", transport: str = "shm") -> subprocess.CompletedProcess[str]:
    if transport == "mpi":
        starter = ["mpirun", "-n", str(federates)]
    else:
        starter = [FMSIM, "launch", "-n", str(federates), "--transport", transport, "--"]
    environment = {**os.environ, **(MPI_SETTINGS if transport == "mpi" else {})}
    return subprocess.run([*starter, PROGRAM, variation], capture_output=True, text=True, timeout=120, env=environment)


class Pdns(unittest.TestCase):
    def statistics(self, federates: int, variation: str = "", transport: str = "shm") -> list[str]:
        """The program checks each message's time, order and bytes itself."""
        outcome = launch(federates, variation, transport)
        self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))
        lines = sorted(outcome.stdout.splitlines())
        self.assertEqual(len(lines), federates)
        for line in lines:
            # 80 packets of 5 hops, which both ends of a link get, and one message out of band from each federate.
            self.assertIn(f"401 messages sent, {800 + federates} reflected", line)
        return lines

    def test_every_transport_gives_the_same_grants(self) -> None:
        expected = self.statistics(3)
        for transport in ("tcp", "gm", "mpi"):
            if transport != "tcp" and transport not in BUILT:
                print(f"skipped: built without {transport}")
                continue
            with self.subTest(transport):
                self.assertEqual(self.statistics(3, transport=transport), expected)

    def test_variations(self) -> None:
        for federates, variation in ((2, ""), (5, "before-2004"), (2, "pool"), (3, "for-ever")):
            with self.subTest(variation):
                self.statistics(federates, variation)

    def test_misuse_ends_all_and_says_why(self) -> None:
        for variation, complaint in {
            "under-lookahead": "RTI_UpdateAttributeValues: the time stamp 0.00",
            "no-lookahead": "a publisher must call RTI_SetLookAhead",
            "late-class": "RTI_CreateClass: the set-up has ended",
            "into-the-past": "RTI_NextEventRequest: 1 s is in the past",
            "skip-barrier": "rank 0 waits in RTIKIT_Barrier; rank 1 waits in FM_finalize",
        }.items():
            with self.subTest(variation):
                outcome = launch(2, variation)
                self.assertEqual(outcome.returncode, 1)
                self.assertIn(complaint, outcome.stderr)


unittest.main(argv=sys.argv[:1])
