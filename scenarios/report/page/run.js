// What belongs to single runs: totals, links and ranks.

const seconds = (value) => quantity(value * 1e9, UNITS.time);

function tileRow(tiles) {
  return html(
    "div",
    { class: "tiles" },
    tiles.map(([figure, text]) => html("div", {}, html("b", {}, figure), html("span", { class: "note" }, text))),
  );
}

function completionTiles(run) {
  const tile = (figures, statistic, what, units) => {
    const text = `${STATISTIC_NAMES[statistic]} ${what}`;
    const isUnknown = figures[statistic] === null && run.unfinished > 0;
    return [quantity(figures[statistic], units), isUnknown ? `${text}: among the unfinished` : text];
  };
  return tileRow([
    tile(run.fctNs, MEDIAN, "completion time", UNITS.time),
    tile(run.fctNs, P99, "completion time", UNITS.time),
    tile(run.slowdown, MEDIAN, "slowdown"),
    tile(run.slowdown, P99, "slowdown"),
    [digits(run.unfinished), `of ${counted(run.transfers, "transfer")} unfinished`],
  ]);
}

function totals(run) {
  const { summary } = run;
  const dropped = summary.packets_dropped;
  const share = dropped ? ` (${quantity(dropped / summary.packets_sent, UNITS.share)})` : "";
  const jobs = jobsOf(run).length;
  const traffic = [
    jobs > 0 && counted(jobs, "job"),
    summary.calls && counted(summary.calls_completed + summary.calls_unfinished, "call"),
    (summary.flows > 0 || (jobs === 0 && !summary.calls)) && counted(summary.flows, "flow"),
  ].filter(Boolean);
  return [
    jobTiles(run),
    run.transfers > 0 && completionTiles(run),
    tileRow([
      [quantity(summary.simulated_ns, UNITS.time), `simulated, with ${traffic.join(" and ")}`],
      [digits(summary.nodes), `nodes, with ${counted(summary.links, "link")}`],
      [digits(summary.packets_sent), "packets sent, data and ACKs"],
      [digits(dropped), `of those dropped${share}`],
      [seconds(summary.run.wall_seconds), `to run, on ${counted(summary.run.ranks, "rank")}`],
    ]),
  ];
}

/** Why the run failed, if it did, and its warnings. */
function troubles({ summary }) {
  const texts = [
    ...(summary.error ? [`The run failed: ${summary.error}`] : []),
    ...(summary.warnings ?? []).map((warning) => `Warning: ${warning}`),
  ];
  return texts.map((text) => html("p", { class: "advice" }, text));
}

function portsCard(title, ports, options) {
  const columns = [
    ["Direction", directionName],
    ["Used", (port) => quantity(port.utilization, UNITS.share)],
    ["Drops", (port) => digits(port.drops)],
    ["Sent", (port) => quantity(port.bytes, UNITS.bytes)],
    ["Peak queue", (port) => quantity(port.queue, UNITS.bytes)],
    ports.some((port) => port.marks) && ["Marks", (port) => digits(port.marks)],
    ports.some((port) => port.pausedNs) && ["Paused", (port) => quantity(port.pausedNs, UNITS.time)],
  ];
  return ports.length > 0 && tableCard(title, columns.filter(Boolean), ports, options);
}

function dropsRemark({ mostDrops, summary }) {
  const listed = sum(mostDrops.map((port) => port.drops));
  return `These account for ${digits(listed)} of the run's ${counted(summary.packets_dropped, "dropped packet")}, data and ACKs alike.`;
}

function networkCards(run) {
  const spread = () =>
    histogram(
      run.utilizationBins,
      { title: "Utilisation", units: UNITS.share },
      { title: "Link directions", units: UNITS.count, whole: true },
    );
  return [
    topologyCard(run),
    portsCard("Busiest links", run.busiest),
    run.busiest.length > 0 &&
      plotCard("Load of all links", spread, {
        remark: run.summary.version.startsWith("0.1.")
          ? "Over the whole run."
          : "Over the part of the run in which there was traffic to carry.",
      }),
    portsCard("Links with the most drops", run.mostDrops, { wide: true, remark: dropsRemark(run) }),
  ];
}

/** Why the ranks waited, or else whether more of them would pay. */
function rankAdvice(facts) {
  if (facts.waiting) return `${facts.waiting.finding}. What to try: ${facts.waiting.advice}.`;
  const ranks = facts.per_rank;
  const working = sum(ranks.map((rank) => rank.working_seconds));
  const waiting = sum(ranks.map((rank) => rank.waiting_seconds));
  if (facts.wall_seconds < 0.5)
    return "The run took under half a second, so more ranks will not help. To use more cores, run seeds side by side with fmsim sweep.";
  if ((working + waiting) / ranks.length < facts.wall_seconds / 2)
    return "Over half of the time went to setting up and writing results, so more ranks will help little.";
  if (ranks.length === 1)
    return "Most of the time went to simulating, on one rank. With cores to spare, try -n 2; fmsim check -n 2 shows the partition and its lookahead.";
  const waited = `The ranks waited ${quantity(waiting / (working + waiting), UNITS.share)} of the time.`;
  if (!ranks[0].waiting_for) return `${waited} The release that made these results did not measure why.`;
  return `${waited} They are well used, and more may help if there are cores for them.`;
}

const WAIT_CAUSES = [
  ["slower_rank_seconds", "waiting for a slower rank"],
  ["latency_seconds", "for latency"],
  ["bandwidth_seconds", "for bandwidth"],
  ["cpu_seconds", "for a CPU"],
];

/** A rank's time as pairs of a name and seconds. Results from before 0.2 do not tell the causes of waiting apart. */
function timeParts(rank) {
  const waits = rank.waiting_for
    ? WAIT_CAUSES.map(([key, name]) => [name, rank.waiting_for[key]])
    : [["waiting for other ranks", rank.waiting_seconds]];
  return [["working", rank.working_seconds], ...waits];
}

/** Where and for how long a run went on before it was resumed. */
function earlierPart(part) {
  const hosts = [...new Set(part.per_rank.map((rank) => rank.host))].join(", ");
  return `${seconds(part.wall_seconds)}, ${counted(part.ranks, "rank")} on ${shortened(hosts, 40)}`;
}

function rankCards(run) {
  const facts = run.summary.run;
  const longestWorking = [...facts.per_rank].sort((a, b) => b.working_seconds - a.working_seconds);
  const shown =
    longestWorking.length > 64 ? [...longestWorking.slice(0, 32), ...longestWorking.slice(-32)] : facts.per_rank;
  const rows = shown.map((rank) => ({
    name: `rank ${rank.rank}`,
    parts: timeParts(rank).map(([, time]) => time * 1e9),
  }));
  const partNames = timeParts(shown[0]).map(([name]) => name);
  const lines = [
    ["Wall-clock time", `${seconds(facts.wall_seconds)}, of which ${seconds(facts.setup_seconds)} set-up`],
    ["Events", digits(facts.events)],
    ["Peak memory of a rank", quantity(facts.peak_rss_bytes, UNITS.bytes)],
    facts.ranks > 1 && ["Transport and protocol", `${facts.transport}, ${facts.sync}`],
    facts.ranks > 1 && ["Links between ranks", digits(facts.cut_links)],
    facts.resumed_from_ns > 0 && ["Resumed from", quantity(facts.resumed_from_ns, UNITS.time)],
    ...(facts.earlier ?? []).map((part) => [`Up to ${quantity(part.stopped_at_ns, UNITS.time)}`, earlierPart(part)]),
  ];
  return [
    html("p", { class: "advice wide" }, rankAdvice(facts)),
    plotCard(
      "Work and waiting",
      () => barPlot(rows, { title: "Wall-clock time", units: UNITS.time }, partNames),
      { remark: shown.length < facts.ranks ? "The 32 ranks with the most work, and the 32 with the least." : "" },
    ),
    tableCard(
      "Cost",
      [
        ["Figure", (line) => line[0]],
        ["Value", (line) => line[1]],
      ],
      lines.filter(Boolean),
    ),
  ];
}
