"""What a Simulation does: steps, readings, actions, forks and its results."""

import datetime
import os
import random
import threading
import unittest
import warnings
from pathlib import Path

import fmsim
from support import DEADLOCK, EXAMPLES, ROOT, Case, command, endless, needs, plugin, two_hops

TRANSFER = {"kind": "tcp", "from": "a", "to": "b", "size": "100KB"}


def fabric():
    return {
        "duration": "3ms",
        "defaults": {"link": {"loss": 1e-4}},
        "topology": {"generator": "fat-tree", "k": 4},
        "traffic": [{"kind": "tcp", "from": "h0", "to": "h15"}, {"kind": "rdma", "from": "h1", "to": "h15"}],
        "record": {"interval": "100us", "links": [["edge7", "h15"]], "flows": [0, 1]},
    }


def steer(simulation, seed, steps):
    """Takes random actions of every kind in `fabric`, and returns what it read."""
    chance, seen = random.Random(seed), []
    for _ in range(steps):
        simulation.run_for(f"{chance.randrange(40_000)}ns")
        flow, link = chance.choice(simulation.flows()), chance.choice(simulation.links()[32:])
        a, b = chance.sample(range(16), 2)
        chance.choice([
            lambda: flow.set_window(chance.choice([None, 3000, "40KB"])),
            lambda: flow.set_rate(chance.choice([None, 1e9, "4Gbps"])),
            lambda: simulation.set_link(link.source, link.target, rate=chance.uniform(1e9, 2e10), loss=0.001),
            lambda: simulation.set_link(link.source, link.target, delay=f"{chance.randrange(200, 3000)}ns"),
            lambda: simulation.set_link(link.source, link.target, rate=0, jitter="2us"),
            lambda: chance.choice([simulation.link_down, simulation.link_up])("edge0", "agg0"),
            lambda: simulation.add_traffic({"kind": chance.choice(["tcp", "rdma"]), "from": f"h{a}", "to": f"h{b}",
                                            "size": chance.randrange(1, 200_000)}),
        ])()
        seen.append((flow.acked_bytes, flow.window_bytes, flow.rtt_ns, link.queue_bytes, link.sent_bytes))
    return seen


class OneAnswer(Case):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)

    def test_without_actions_it_gives_the_results_of_run(self):
        examples = ROOT / "scenarios/examples"
        # A link draws its losses as packets leave, which in `run` only those do that an event names.
        lossy = two_hops(events=[{"at": 0, "set_link": {"between": [a, "s"], "loss": 0.01}} for a in "ab"])
        for scenario, keys in [(fabric(), {"set": {"defaults.link.loss": 0}}), (lossy, {"seed": 5}),
                               (examples / "incast.yaml", {}), (examples / "allreduce.yaml", {}),
                               (examples / "link-failure.yaml", {}), (examples / "leaf-spine.yaml", {})]:
            with self.subTest(scenario), fmsim.Simulation(scenario, **keys) as simulation:
                for _ in range(50):
                    simulation.run_for("13us")
                    self.assertGreaterEqual(simulation.flow(0).acked_bytes + simulation.links()[0].queue_bytes, 0)
                self.assert_same_outcome(simulation.finish(), fmsim.run(scenario, **keys))

    def test_plugins(self):
        scenario, plugins = EXAMPLES / "ndp.yaml", [plugin("ndp"), plugin("vegas")]
        simulation = fmsim.Simulation(scenario, plugins=plugins)
        simulation.run_for("50us")
        self.assert_same_outcome(simulation.fork().finish(), fmsim.run(scenario, plugins=plugins))
        self.assertRaises(fmsim.InputError, fmsim.Simulation, scenario)
        self.assertRaises(fmsim.InputError, fmsim.Simulation, scenario, plugins=[scenario])

    def test_a_fork_and_its_original_agree_under_the_same_actions(self):
        for seed in range(5):
            with self.subTest(seed), fmsim.Simulation(fabric(), seed=seed) as original:
                steer(original, seed, 40)
                same, different = original.fork(), original.fork()
                steer(different, 200 + seed, 40)
                self.assertEqual(steer(same, 100 + seed, 40), steer(original, 100 + seed, 40))
                results = original.finish()
                self.assert_same_outcome(same.finish(), results)
                self.assertNotEqual(different.finish().summary["digest"], results.summary["digest"])

    def test_forks_run_in_threads_at_once(self):
        original = fmsim.Simulation(fabric())
        steer(original, 1, 20)
        forks = [original.fork(out=str(index)) for index in range(3)]
        threads = [threading.Thread(target=lambda it: (steer(it, 2, 100), it.finish()), args=[it]) for it in forks]
        for thread in threads:
            thread.start()
        steer(original, 2, 100)
        results = original.finish()
        for thread, fork in zip(threads, forks):
            thread.join()
            self.assert_same_outcome(fork.results, results)

    def test_replay_repeats_a_steered_run_on_three_ranks(self):
        for seed in range(3):
            with self.subTest(seed), fmsim.Simulation(fabric(), f"{seed}-whole", seed=seed) as simulation:
                steer(simulation, seed, 60)
                with simulation.fork(f"{seed}-cut") as fork:
                    steer(fork, 100 + seed, 20)
                simulation.finish()
            for folder in f"{seed}-whole", f"{seed}-cut":
                replay = command("replay", folder, "-n", 3)
                self.assertEqual(replay.returncode, 0, replay.stderr)
                self.assertIn(f"3 ranks matches {folder}: digest {fmsim.load(folder).summary['digest']}", replay.stdout)

    def test_a_driver_begins_an_outage_and_ends_it_with_a_trace_that_is_stored(self):
        Path("radio").write_text("1\n1\n")
        with fmsim.Simulation(two_hops(), "results") as simulation:
            simulation.run_until("1ms")
            simulation.set_link("s", "b", rate=0)
            link = simulation.link("s", "b")
            before = link.sent_bytes
            simulation.run_until("10ms")
            self.assertEqual((link.rate_bps, link.sent_bytes, link.drops), (0, before, 0))
            simulation.set_link("s", "b", rate={"trace": "radio"}, reverse={"rate": 1e9})
            simulation.run_until("30ms")
            self.assertEqual((link.rate_bps, link.sent_bytes), (24_000_000, before + 20 * 3000))
            self.assertEqual(simulation.finish().summary["flows_completed"], 1)
        Path("radio").unlink()
        replay = command("replay", "results", "-n", 2)
        self.assertEqual(replay.returncode, 0, replay.stderr)


class Steps(Case):
    def test_time(self):
        simulation = fmsim.Simulation(two_hops(duration="20ms"))
        self.assertTrue(simulation.run_until(0) and simulation.run_until("1.5us") and simulation.run_for("1ps"))
        self.assertEqual(simulation.now_ns, 1500.001)
        self.assertTrue(simulation.run_until(datetime.timedelta(milliseconds=15)))
        self.assertEqual(simulation.now, 0.015)
        self.assertFalse(simulation.run_for("1s"))
        self.assertEqual(simulation.now, 0.02)

    def test_an_idle_network_waits_for_traffic(self):
        simulation = fmsim.Simulation(two_hops(traffic=[]))
        self.assertFalse(simulation.run_until("5ms"))
        (first,), (later,) = (simulation.add_traffic(TRANSFER | keys) for keys in ({}, {"start": "7ms", "name": "x"}))
        while simulation.run_for("1ms"):
            pass
        self.assertEqual((first.start_ns, later.start_ns), (5e6, 7e6))
        self.assertEqual((simulation.flows(), simulation.flows("x")), ([first, later], [simulation.flow(1)]))
        self.assertEqual(simulation.finish().summary["flows_completed"], 2)

    def test_readings_agree_with_the_tables(self):
        needs("pandas")
        scenario = two_hops(record={"interval": "1ms", "links": "all", "flows": "all"}, duration="1s")
        simulation = fmsim.Simulation(scenario, set={"defaults.link.queue.limit": "30p"})
        flow, link = simulation.flow(0), simulation.link("s", "b")
        self.assertEqual((flow.acked_bytes, flow.finish_ns, flow.rtt_ns), (0, None, None))
        simulation.run_until("3ms")
        sample = [flow.window_bytes, flow.rtt_ns, link.queue_bytes, link.queue_packets, link.drops]
        base_rtt_ns = flow.base_rtt_ns
        self.assertTrue(all(sample))
        simulation.run_until("1s")
        flow_row = [flow.start_ns, flow.finish_ns, flow.ended_ns, flow.acked_bytes, flow.sent_packets,
                    flow.retransmits, flow.timeouts, base_rtt_ns]
        link_rows = [[it.source, it.target, it.name, it.sent_packets, it.sent_bytes, it.drops, it.marks]
                     for it in simulation.links()]
        results = simulation.finish()

        of_flow = results.flow_series.query("time_ns == 3e6").iloc[0]
        of_link = results.link_series.query("time_ns == 3e6 and to == 'b'").iloc[0]
        self.assertEqual(sample, [*of_flow[["window_bytes", "rtt_ns"]],
                                  *of_link[["queue_bytes", "queue_packets", "drops"]]])
        self.assertEqual(flow_row, list(results.flows.iloc[0][[
            "start_ns", "finish_ns", "acked_ns", "bytes", "sent_packets", "retransmits", "timeouts", "base_rtt_ns"]]))
        self.assertEqual(link_rows,
                         results.links[["from", "to", "link", "packets", "bytes", "drops", "marks"]].values.tolist())

    def test_links_by_name(self):
        scenario = two_hops()
        scenario["topology"]["links"].append({"between": ["b", "s"], "name": "spare", "rate": "2Gbps"})
        simulation = fmsim.Simulation(scenario)
        self.assertRaisesRegex(fmsim.InputError, "2 links join s and b", simulation.link, "s", "b")
        self.assertEqual(simulation.link("spare").reverse, simulation.links()[5])
        simulation.set_link("spare", delay="3us")
        simulation.link_down("spare")
        self.assertEqual([(it.delay_ns, it.is_up) for it in simulation.links()[3:5]], [(10000, True), (3000, False)])


class Actions(Case):
    def setUp(self):
        super().setUp()
        self.simulation = fmsim.Simulation(endless(), set={"defaults.tcp.window": "200KB"})
        self.flow = self.simulation.flow(0)

    def payload_bps(self):
        self.simulation.run_for("20ms")
        before = self.flow.acked_bytes
        self.simulation.run_for("100ms")
        return (self.flow.acked_bytes - before) * 8 / 0.1

    def assert_rate(self, expected_bps):
        self.assertAlmostEqual(self.payload_bps() / expected_bps, 1, delta=0.04)

    def test_a_link_changes(self):
        link = self.simulation.link("s", "b")
        self.assert_rate(1e9 * 1460 / 1500)
        self.simulation.set_link("s", "b", rate=2e8, delay=datetime.timedelta(microseconds=7), reverse={"rate": 5e7})
        self.assertEqual((link.rate_bps, link.reverse.rate_bps, link.delay_ns), (2 * 10**8, 5 * 10**7, 7000))
        self.assert_rate(2e8 * 1460 / 1500)
        self.simulation.set_link("b", "s", loss="1%")
        self.assertEqual((link.loss, link.rate_bps, link.is_paused), (0.01, 2 * 10**8, False))
        self.simulation.link_down("s", "b")
        self.assertEqual((self.payload_bps(), link.is_up), (0, False))
        self.simulation.link_up("s", "b")
        self.simulation.run_for("1s")
        self.assertGreater(self.payload_bps(), 0)

    def test_a_window_is_held_and_released(self):
        self.flow.set_window(2 * 1460 + 0.3)
        self.simulation.run_for("1ms")
        self.assertEqual(self.flow.window_bytes, 2920)
        self.assert_rate(2920 * 8 / (self.flow.base_rtt_ns / 1e9))
        self.flow.set_window(None)
        self.assert_rate(1e9 * 1460 / 1500)

    def test_a_rate_is_held_beside_a_window(self):
        self.flow.set_rate("100Mbps")
        self.flow.set_window("50KB")
        self.assert_rate(1e8)
        self.assertEqual((self.flow.pacing_rate_bps, self.flow.window_bytes), (10**8, 50000))
        self.flow.set_rate(None)
        self.assert_rate(1e9 * 1460 / 1500)
        self.assertEqual((self.flow.pacing_rate_bps, self.flow.window_bytes), (None, 50000))

    def test_an_entry_of_many_flows_reads_its_file_from_the_current_folder(self):
        Path("sizes.cdf").write_text("1000 0\n9000 1\n")
        self.simulation.run_until("1ms")
        added = self.simulation.add_traffic({"kind": "flows", "sizes": Path("sizes.cdf"), "count": 7, "stop": "2ms"})
        self.simulation.run_until("20ms")
        self.assertEqual([flow.number for flow in added], list(range(1, 8)))
        self.assertTrue(all(1e6 <= flow.start_ns <= 2e6 and flow.finish_ns for flow in added))
        os.remove("sizes.cdf")
        self.assertEqual(command("replay", self.simulation.finish_now().folder).returncode, 0)


class Folders(Case):
    def test_nothing_is_written_without_out(self):
        with fmsim.Simulation(two_hops()) as simulation:
            simulation.run_for("1ms")
            self.assertEqual(os.listdir(), [])
        self.assertEqual((os.listdir(), simulation.results), ([], None))

    def test_a_block_that_ends_writes_the_results_so_far(self):
        with fmsim.Simulation(endless(), out="o") as simulation:
            self.assertRaisesRegex(fmsim.InputError, "another fmsim", simulation.fork, "o")
            simulation.run_until("2ms")
            os.mkdir("elsewhere")
            os.chdir("elsewhere")
        self.assertEqual(simulation.results.folder, Path("../o").resolve())
        self.assert_same_outcome(simulation.results, fmsim.run(endless(), set={"duration": "2ms"}))

    def test_a_block_that_never_ran(self):
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        with fmsim.Simulation(endless(), out="o") as simulation:
            pass
        self.assertEqual(simulation.results.summary["packets_sent"], 0)
        self.assertEqual(command("replay", "o").returncode, 0)

    def test_an_exception_leaves_nothing_and_loses_nothing(self):
        earlier = fmsim.run(two_hops(), out="earlier")
        self.assertRaisesRegex(fmsim.InputError, "force", fmsim.Simulation, two_hops(), "earlier")
        for out in "new", "earlier":
            with self.assertRaises(ZeroDivisionError), fmsim.Simulation(endless(), out, force=True) as simulation:
                simulation.run_for("1ms")
                1 / 0
        fmsim.Simulation(endless(), "dropped").run_for("1ms")
        self.assertEqual((os.listdir(), fmsim.load("earlier").summary), (["earlier"], earlier.summary))

    def test_a_run_that_fails(self):
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        stepped = fmsim.Simulation(DEADLOCK)
        self.assertRaisesRegex(fmsim.RunError, "deadlock", stepped.run_for, "1h")
        for simulation in stepped, fmsim.Simulation(DEADLOCK):
            with self.assertRaisesRegex(fmsim.RunError, "deadlock") as caught:
                simulation.finish()
            self.assertTrue(caught.exception.results.summary["partial"])

    def test_warnings_come_once_and_point_at_the_call(self):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            late = TRANSFER | {"start": "2s"}
            results = fmsim.Simulation(two_hops(duration="10us", traffic=[late, TRANSFER])).finish()
        self.assertEqual((len(results.summary["warnings"]), [it.filename for it in caught]), (2, [__file__] * 2))
        self.assertRegex(str(caught[0].message), r"^traffic\[0\] starts too late")


if __name__ == "__main__":
    unittest.main()
