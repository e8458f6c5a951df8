"""adapter_test.py FMSIM: ns-2 scripts under `fmsim launch --ns2`, against plain ns."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from dataclasses import dataclass, field
from pathlib import Path

FMSIM = Path(sys.argv.pop(1)).resolve()
HERE = Path(__file__).parent.resolve()
DUMBBELL = (HERE / "dumbbell.tcl").read_text()
END = "\n$ns at 2 finish\n$ns run\n"
JITTER = "foreach i {0 1} { $cbr($i) set random_ 1 }\nstart\n"


@dataclass
class Outcome:
    status: int
    out: str
    err: list[str]
    files: dict[str, bytes]
    said: list[str] = field(compare=False)  # fmsim's own lines.


def run(script: str, launch: str = "", arguments: str = "", stdin: str = "") -> Outcome:
    """Without `launch`, plain ns runs the script."""
    starter = [str(FMSIM), "launch", "--ns2", *launch.split(), "--"] if launch else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "script.tcl").write_text(script)
        (folder / "old.txt").write_text("from an earlier run\n")
        done = subprocess.run([*starter, "ns", "script.tcl", *arguments.split()], cwd=folder, input=stdin,
                              capture_output=True, text=True, timeout=60)
        files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    lines = done.stderr.splitlines()
    said = [line for line in lines if line.startswith("fmsim: ")]
    return Outcome(done.returncode, done.stdout, [line for line in lines if line not in said], files, said)


class Case(unittest.TestCase):
    def same(self, ours: Outcome, plain: Outcome) -> None:
        self.assertEqual((ours.status, ours.out, ours.err), (plain.status, plain.out, plain.err), ours.said)
        self.assertEqual(ours.files.keys(), plain.files.keys())
        self.assertEqual([name for name in ours.files if ours.files[name] != plain.files[name]], [], ours.said)

    def in_parallel(self, script: str, launch: str = "-n 2", arguments: str = "") -> Outcome:
        ours, plain = run(script, launch, arguments), run(script, arguments=arguments)
        self.assertEqual(ours.said, [])
        self.same(ours, plain)
        return plain

    def on_one_rank(self, script: str, reason: str, stdin: str = "") -> None:
        ours = run(script, "-n 2", stdin=stdin)
        self.assertEqual(len(ours.said), 1, ours.said)
        self.assertRegex(ours.said[0], f"on one rank, because .*{reason}")
        self.same(ours, run(script, stdin=stdin))


class InParallel(Case):
    def test_traces_and_counters_on_any_ranks_and_transport(self) -> None:
        for launch in ("-n 2", "-n 3", "-n 8", "-n 2 --transport tcp"):
            with self.subTest(launch):
                plain = self.in_parallel(DUMBBELL + "start" + END, launch)
                self.assertRegex(plain.out, r"acked [1-9]\d+, got [1-9]\d+, lost [1-9]")
                self.assertGreater(plain.files["out.tr"].count(b"\n"), 10000)

    def test_random_networks(self) -> None:
        script = (HERE / "random_network.tcl").read_text()
        for seed in range(1, int(os.environ.get("FMSIM_NS2_SEEDS", 6)) + 1):
            with self.subTest(seed):
                plain = self.in_parallel(script, f"-n {2 + seed % 3}", str(seed))
                self.assertEqual(plain.status, 0)

    def test_finish_runs_awk_on_the_closed_trace_between_reading_counters(self) -> None:
        plain = self.in_parallel(DUMBBELL + r"""
            start
            proc finish {} {
                report
                $::ns flush-trace
                close $::trace
                puts "[exec awk {$1 == "d" { ++drops } END { print drops }} out.tr] drops"
                exec echo once >> old.txt
                exec echo {puts [info args source]} > more.tcl
                source more.tcl
                exec head -3 out.tr > head.txt
                set head [open head.txt]
                while {[gets $head line] >= 0} { $::tcp(1) set window_ [lindex $line 5]; puts [$::tcp(1) set window_] }
                report
                puts stderr "[file size out.tr] bytes in $::trace"
                exit 3
            }""" + END)
        self.assertRegex(plain.out, r"[1-9]\d* drops")
        self.assertEqual((plain.status, plain.files["old.txt"]), (3, b"from an earlier run\nonce\n"))

    def test_an_error_in_finish_reads_the_same(self) -> None:
        plain = self.in_parallel(DUMBBELL + """
            start
            Class Suite
            Suite instproc finish {file} { close $file; exec no-such-viewer out.tr &; exit 0 }
            $ns at 1 "[new Suite] finish $trace"
            $ns run""")
        self.assertIn('finish file3: couldn\'t execute "no-such-viewer"', plain.out)

    def test_a_viewer_outlives_the_run(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            viewer = f"exec sh -c {{sleep 0.5; touch {folder}/seen}} >& /dev/null &"
            self.assertEqual(run(DUMBBELL + f"start\n$ns at 1 {{{viewer}; exit}}\n$ns run", "-n 2").said, [])
            deadline = time.monotonic() + 60
            while not Path(folder, "seen").exists():
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.05)

    def test_the_script_goes_on_after_a_halt_or_the_last_event(self) -> None:
        self.in_parallel(DUMBBELL + """
            foreach i {0 1} { $ns at 0 "$cbr($i) start" }
            $ns at 1 "$ns halt"
            $ns run
            report
            $udp(1) send 100
            $ns at 1.5 "$cbr(0) stop; $cbr(1) stop"
            [$ns set scheduler_] resume
            puts [$ns now]
            report
            close $trace
            puts [exec wc out.tr]""")

    def test_a_finish_that_leaves_the_end_to_others(self) -> None:
        plot = "$ns at 1 {close $trace; puts [exec wc out.tr]; report}\n"
        self.in_parallel(DUMBBELL + "start\n" + plot + "$ns at 1 exit\n$ns run")
        self.in_parallel(DUMBBELL + plot + '$ns at 0 "$cbr(0) start"\n$ns at 0.5 "$cbr(0) stop"\n$ns run')

    def test_scripts_that_change_the_network_and_cancel_each_other(self) -> None:
        self.in_parallel(DUMBBELL + """
            start
            set never [$ns at 1.5 {puts never}]
            $ns at 0.5 {$ns cancel $never; $ns bandwidth $node(left) $node(right) 1Mb duplex}
            $ns at 0.7 {$ns delay $node(left) $node(right) 30ms}
            $ns at 0.9 {$cbr(0) stop; $ns detach-agent $node(l1) $udp(0); delete $cbr(0); delete $udp(0)}
            $ns rtmodel-at 1.0 down $node(l0) $node(left)
            $ns rtmodel-at 1.2 up $node(l0) $node(left)""" + END)

    def test_callbacks_on_several_ranks_share_variables(self) -> None:
        plain = self.in_parallel(DUMBBELL + """
            Agent/TCP instproc done {} {
                puts "[$::ns now]: [incr ::done]"
                if {$::done == 9} { $::ns flush-trace; exit 0 }
                $self advanceby $::done
            }
            Agent/UDP instproc process_data {size text} { puts "[$::ns now]: [lappend ::texts $text]" }
            $ns attach-agent $node(r1) [set listener [new Agent/UDP]]
            $ns attach-agent $node(l1) [set talker [new Agent/UDP]]
            $ns connect $talker $listener
            $ns at 0.1 "$talker send 100 hello; $listener send 100 there"
            foreach i {0 1} { $ns at 0 "$tcp($i) advanceby 3" }
            [$ns link $node(r0) $node(right)] trace-callback $ns puts
            $ns run""")
        self.assertIn("hello", plain.out)
        self.assertIn(": 9\n", plain.out)

    def test_what_ns_prints_itself_keeps_its_place(self) -> None:
        plain = self.in_parallel("set queue dsRED/core\n" + DUMBBELL + """
            foreach {a b} {left right right left} {
                set queue [[$ns link $node($a) $node($b)] queue]
                $queue set numQueues_ 1
                $queue setNumPrec 1
                $queue meanPktSize 500
                $queue setMREDMode DROP
                $queue addPHBEntry 0 0 0
                $queue configQ 0 0 20 40 0.1
                for {set step 2} {$step < 20} {incr step} { $ns at [expr $step * 0.1] "$queue printStats; puts $a" }
            }
            start""" + END)
        self.assertGreater(len(plain.out), 4096)

    def test_random_numbers_that_one_rank_draws_or_that_nodes_own(self) -> None:
        self.in_parallel(DUMBBELL + """
            $cbr(0) set random_ 1
            foreach {a b} {left right right left} {
                set variable [new RandomVariable/Uniform]
                $variable use-rng [new RNG]
                set loss [new ErrorModel]
                $loss set rate_ 0.02
                $loss ranvar $variable
                $ns lossmodel $loss $node($a) $node($b)
            }
            $ns at 1 {puts [ns-random]}
            start""" + END)

    def test_packets_with_fewer_headers(self) -> None:
        fewer = "remove-all-packet-headers\nadd-packet-header IP TCP {}\n"
        self.in_parallel(fewer.format("Flags RTP") + DUMBBELL + "start" + END)
        self.in_parallel(fewer.format("") + DUMBBELL.replace("$ns trace-all $trace", "") + "start" + END)
        self.on_one_rank(fewer.format("Flags") + DUMBBELL + "start" + END, "removes the RTP header")

    def test_stock_examples(self) -> None:
        """Data in packets, multicast, dynamic routing, a LAN, and agents that copy a packet after sending it."""
        if not Path("/usr/share/doc/ns2/examples").is_dir():
            return print("skipped: ns2-examples is not installed")
        scripts = ["flooding.tcl", "mcast.tcl", "simple-eqp.tcl", "vlantest-flat.tcl", "pgm/sim3.tcl"]
        command = [sys.executable, str(HERE / "examples.py"), str(FMSIM), *scripts]
        self.assertIn("5 scripts: 5 parallel", subprocess.run(command, capture_output=True, text=True).stdout)

    def test_files_that_the_script_prepares(self) -> None:
        self.in_parallel("""
            file mkdir results
            exec rm -f results/none.txt old.txt
            set notes [open results/notes.txt a]
            puts $notes [file exists old.txt]
            """ + DUMBBELL + """
            foreach time {0.5 1} { $ns at $time {set log [open log.txt a]; puts $log [$tcp(1) set cwnd_]; close $log} }
            start""" + END)

    def test_ranks_agree_on_seeds_from_the_clock(self) -> None:
        ours = run("ns-random 0\n" + DUMBBELL + """
            $ns at [expr rand()] "$ftp(0) start"
            $ns at [expr [ns-random] / 2147483647.0] "$cbr(0) start"
            """ + END, "-n 2")
        self.assertEqual((ours.status, ours.said), (0, []))

    def test_verify(self) -> None:
        script = DUMBBELL + "start\n$ns at 2 {report; close $trace; exec echo once >> old.txt; exit}\n$ns run"
        ours = run(script, "-n 2 --verify")
        self.assertEqual(ours.said, ["fmsim: verified: 2 ranks write the same as one"])
        self.same(ours, run(script))


class OnOneRank(Case):
    def test_reasons(self) -> None:
        for reason, addition in {
            "shared random generator": JITTER,
            "SelectErrorModel": "$ns lossmodel [new SelectErrorModel] $node(left) $node(right)",
            "shortens the delay": "$ns at 1 {$ns delay $node(left) $node(right) 2ms}",
            "TTL runs out": "$udp(0) set ttl_ 2",
            "runs `echo` before": "$ns at 1 {exec echo once >> old.txt}",
            "runs `true` before": "proc plot {} { exec true; error early; exit }\n$ns at 1 {catch plot}",
            "runs `.wc` before": "$ns trace-queue $node(left) $node(right) [open |wc w]",
            "reads .*out.tr": "$ns at 1 {flush $trace; puts [file size out.tr]}",
            "of another rank's node": """
                $ns at 1 {$ns detach-agent $node(l1) $udp(0); $ns attach-agent $node(r0) $udp(0)}""",
            "makes a link": "$ns at 1 {$ns duplex-link $node(l0) $node(r0) 1Mb 1ms DropTail; $ns compute-routes}",
            "further on": """
                Agent/TCP instproc done {} { report; $self advanceby 2 }
                $ns at 0.1 "$cbr(0) start; $cbr(1) start; $tcp(0) advanceby 2"
                proc start {} {}""",
            "static variable": """
                foreach {a b} {left right right left} {
                    set variable [new RandomVariable/Normal]
                    $variable use-rng [new RNG]
                    set loss [new ErrorModel]
                    $loss ranvar $variable
                    $loss set rate_ -2
                    $ns lossmodel $loss $node($a) $node($b)
                }""",
            "no link to cut": """
                set loss [new ErrorModel]
                foreach {ends link} [$ns array get link_] {
                    set tap [new Connector]
                    $tap drop-target $loss
                    $link add-to-head $tap
                }""",
            "not do the same on every rank": "catch { $sink(0) set prio_ $env(FMSIM_RANK) }",
        }.items():
            with self.subTest(reason):
                self.on_one_rank(DUMBBELL + addition + "\nstart" + END, reason)

    def test_standard_input_is_left_for_the_second_start(self) -> None:
        self.on_one_rank(DUMBBELL + "start\n$ns at [gets stdin] finish\n$ns run", "standard input", stdin="0.5\n")

    def test_a_script_that_goes_on_after_its_end_fails_and_says_why(self) -> None:
        ours = run(DUMBBELL + """
            start
            $ns at 1 "$ns halt"
            $ns run
            exec true
            $ns duplex-link $node(l0) $node(r0) 1Mb 1ms DropTail""", "-n 2")
        self.assertEqual(ours.status, 1)
        self.assertRegex(" ".join(ours.said), "makes a link during the run. Run it with -n 1")

    def test_a_script_with_a_mistake(self) -> None:
        self.on_one_rank(DUMBBELL + "$ns duplex-lnk", "without running a simulation")


class Streams(Case):
    def test_the_result_is_the_same_on_any_number_of_ranks_and_the_run_says_so(self) -> None:
        script = "set queue RED\n" + DUMBBELL + JITTER + END
        one = run(script, "-n 1 --ns2-streams")
        self.assertNotEqual(one.files, run(script).files)
        self.assertNotEqual(one.files, run("ns-random 7\n" + script, "-n 1 --ns2-streams").files)
        for ranks in (2, 5):
            ours = run(script, f"-n {ranks} --ns2-streams")
            self.same(ours, one)
            self.assertEqual(ours.said, one.said)
        self.assertEqual(len(one.said), 1)
        self.assertIn("a random stream of its own", one.said[0])

    def test_a_fall_back_keeps_the_streams(self) -> None:
        script = DUMBBELL + JITTER + "$ns at 1 {puts [exec printenv HOME]}" + END
        ours = run(script, "-n 2 --ns2-streams")
        self.assertIn("on one rank", ours.said[0])
        self.same(ours, run(script, "-n 1 --ns2-streams"))
        self.assertEqual(ours.files["out.tr"], run(DUMBBELL + JITTER + END, "-n 2 --ns2-streams").files["out.tr"])


if shutil.which("ns"):
    unittest.main()
else:
    print("skipped: ns-2 is not installed")
