// Completion times and slowdowns, of one run or across several.

// Positions in a row's `slowdown` and `fctNs`.
const [MEAN, MEDIAN, P95, P99, P999] = [0, 1, 2, 3, 4];
const STATISTIC_NAMES = ["mean", "median", "95th percentile", "99th percentile", "99.9th percentile"];

const LOST_MEANING =
  "Data packets lost counts those dropped or trimmed, and no ACKs, so it can differ from the packets dropped.";

const sizeRange = (row) =>
  `${row.least > 1 ? `over ${quantity(row.least - 1, UNITS.bytes)}, ` : ""}up to ${quantity(row.most, UNITS.bytes)}`;
const intervalRemark = (groups, shown) =>
  groups.some((group) => group.seeds > 1) ? ` Figures are means across seeds, and ${shown} their 95% intervals.` : "";

/** In steps where there are so few that each is one. */
function distributionPoints(distribution, count) {
  const points = distribution.map(([x, [y, dy]]) => ({ x, y, dy }));
  return points.flatMap((point, i) =>
    i === 0 || count <= 100 ? [{ ...(points[i - 1] ?? { y: 0 }), x: point.x }, point] : [point],
  );
}

function distributionCard(groups) {
  const lines = groups.map((group) => ({
    name: groups.length > 1 ? group.label : "",
    points: distributionPoints(group.distribution, group.all.flows),
  }));
  const unfinished = groups.some((group) => group.all.unfinished > 0);
  return plotCard(
    "Flow completion time",
    () =>
      linePlot(
        lines,
        { title: "Completion time", units: UNITS.time, log: true },
        { title: "Flows finished", units: UNITS.share, include: [1], ceiling: 1 },
      ),
    {
      remark:
        (unfinished ? "Unfinished flows count, so a curve can end below 100%." : "") + intervalRemark(groups, "bands"),
    },
  );
}

function slowdownLine(name, group, statistic) {
  const points = group.bySize
    .filter((row) => row.slowdown[statistic][0] !== null)
    .map((row) => ({
      x: row.bytes,
      y: row.slowdown[statistic][0],
      dy: row.slowdown[statistic][1],
      tip: `${name}, ${sizeRange(row)}: ${estimated(row.slowdown[statistic])} (${counted(row.flows, "flow")}, ${digits(row.unfinished)} unfinished)`,
    }));
  return { name, points };
}

function slowdownCard(report, groups) {
  const compared = groups.length > 1 ? [P99, MEDIAN, MEAN, P95, P999] : [];
  const sizes = groups.flatMap((group) => group.bySize.map((row) => row.bytes));
  const draw = (choice) =>
    linePlot(
      compared.length
        ? groups.map((group) => slowdownLine(group.label, group, compared[choice]))
        : [MEDIAN, P95, P99].map((statistic) => slowdownLine(STATISTIC_NAMES[statistic], groups[0], statistic)),
      { title: "Flow size", units: UNITS.bytes, log: true, include: new Set(sizes).size === 1 ? [2 * sizes[0]] : [] },
      {
        title: compared.length ? `Slowdown, ${STATISTIC_NAMES[compared[choice]]}` : "Slowdown",
        log: true,
        include: [1],
      },
    );
  const meaning = report.senderSide
    ? "Slowdown is the time to the last acknowledgement, over the base RTT plus the sending time."
    : "Slowdown is a finished flow's time over its time alone in the network.";
  const unfinished = groups.some((group) => group.all.unfinished > 0);
  return plotCard("Slowdown by flow size", draw, {
    choices: compared.map((statistic) => STATISTIC_NAMES[statistic]),
    remark: meaning + (unfinished ? " A percentile that falls among unfinished flows has no point." : "") + intervalRemark(groups, "bars, set side by side,"),
  });
}

function completionCards(report) {
  const groups = report.groups.filter((group) => group.bySize);
  const flows = sum(groups.map((group) => group.all.flows));
  if (flows > sum(groups.map((group) => group.all.unfinished)))
    return [distributionCard(groups), slowdownCard(report, groups)];
  const reason = flows
    ? `None of the ${counted(flows, "transfer")} finished`
    : "No flow here is a TCP or RDMA transfer with a size";
  return html("div", { class: "card wide note" }, `${reason}, so there are no completion times to plot.`);
}

const GROUP_FIGURES = [
  { title: "Mean FCT", units: UNITS.time, of: (group) => group.all.fctNs[MEAN] },
  { title: "p99 FCT", units: UNITS.time, of: (group) => group.all.fctNs[P99] },
  { title: "Mean slowdown", of: (group) => group.all.slowdown[MEAN] },
  { title: "p99 slowdown", of: (group) => group.all.slowdown[P99] },
  { title: "Delivered", units: UNITS.bytes, of: (group) => group.deliveredBytes },
  { title: "Data packets lost", of: (group) => group.droppedPackets },
];
const SHARING_FIGURES = [
  { title: "Throughput", units: UNITS.rate, of: (group) => group.throughput },
  { title: "Mean delay", units: UNITS.time, of: (group) => group.delayNs },
  { title: "Jain's index", of: (group) => group.jain },
];
const JAIN_MEANING =
  "Jain's index compares the flows' throughputs, each over its own time: 1 if all are equal, and 1/n if one of n has all.";

function sharingCards({ groups }) {
  const plotted = groups.filter((group) => group.bySize);
  if (!groups.some((group) => group.delayNs[0] !== null)) return null;
  const points = plotted.map((group) => ({
    name: group.label,
    x: group.delayNs,
    y: group.throughput,
    tip: `${group.label}: ${estimated(group.throughput, UNITS.rate)} at ${estimated(group.delayNs, UNITS.time)}`,
  }));
  const [throughput, delay] = SHARING_FIGURES;
  const columns = SHARING_FIGURES.map((figure) => [figure.title, (group) => estimated(figure.of(group), figure.units)]);
  const meaning =
    "Throughput is all payload delivered, over the time from the first start to the last end. Delay is that of a data packet, one way.";
  return [
    plotCard("Throughput against delay", () => scatterPlot(points, delay, throughput), {
      remark: `Up and to the left is better. ${meaning}${intervalRemark(groups, "bars")}`,
    }),
    tableCard("Throughput, delay and fairness", [["Scenario", (group) => group.label], ...columns], groups, {
      remark: JAIN_MEANING,
    }),
  ];
}

function comparisonCards(report) {
  const plotted = report.groups.filter((group) => group.bySize);
  const figures = GROUP_FIGURES.filter((figure) => report.groups.some((group) => figure.of(group)[0] !== null));
  const columns = [
    ["Scenario", (group) => group.label],
    ["Seeds", (group) => digits(group.seeds)],
    ["Transfers", (group) => digits(group.all.flows)],
    ["Unfinished", (group) => digits(group.all.unfinished)],
    ...figures.map((figure) => [figure.title, (group) => estimated(figure.of(group), figure.units)]),
  ];
  const remark =
    "FCT is flow completion time. Means leave out unfinished transfers, and a percentile that falls among them is blank." +
    ` Transfers are counted over all seeds. ${LOST_MEANING}` +
    intervalRemark(report.groups, "± gives") +
    (plotted.length < report.groupCount
      ? ` The plots show the first ${plotted.length} of ${report.groupCount} scenarios; fct.csv has all.`
      : "");
  const barCard = (offered) =>
    plotCard(
      "Side by side",
      (choice) =>
        barPlot(
          plotted.map((group, index) => {
            const [mean, margin] = offered[choice].of(group);
            return { name: group.label, parts: mean === null ? [] : [mean], margin, colour: colourOf(index) };
          }),
          offered[choice],
        ),
      { choices: offered.map((figure) => figure.title) },
    );
  return [
    tableCard("Figures", columns, report.groups, { wide: true, remark }),
    plotted.length > 1 && [barCard(figures), barCard([...figures].reverse())],
  ];
}

function worstFlowsCard(run) {
  const soFar = (flow, text) => (flow.finished ? text : `over ${text}`);
  const columns = [
    ["Flow", (flow) => `${flow.flow}${flow.finished ? "" : ", unfinished"}`],
    ["Size", (flow) => quantity(flow.bytes, UNITS.bytes)],
    ["Completion time", (flow) => soFar(flow, quantity(flow.takenNs, UNITS.time))],
    ["Slowdown", (flow) => (flow.slowdown === null ? quantity(null) : soFar(flow, quantity(Math.max(1, flow.slowdown))))],
    run.explain && ["To see why", (flow) => html("code", {}, `${run.explain} --flow ${flow.flow}`)],
  ];
  const remark =
    "Unfinished transfers come first, and then those with the highest slowdown at the receiver." +
    (run.explain ? " A command names the folder as it was given when this page was made." : "");
  return run.worst.length > 0 && tableCard("Worst flows", columns.filter(Boolean), run.worst, { wide: true, remark });
}

/** `jain` is the index of its flows. */
function entriesCard(run, jain = null) {
  const columns = [
    ["Entry", (entry) => entry.name],
    ["Flows", (entry) => digits(entry.flows)],
    ["Finished", (entry) => digits(entry.finished)],
    ["Delivered", (entry) => quantity(entry.bytes, UNITS.bytes)],
    ["Data packets sent", (entry) => digits(entry.sent)],
    ["Data packets lost", (entry) => digits(entry.dropped)],
    ["Retransmitted", (entry) => digits(entry.retransmits)],
  ];
  const fairness = jain === null ? "" : ` Over all these flows, Jain's index is ${digits(jain)}. ${JAIN_MEANING}`;
  const remark =
    (run.entryCount > run.entries.length
      ? `The first ${run.entries.length} of ${digits(run.entryCount)}; flows.csv has all. `
      : "") +
    LOST_MEANING +
    fairness;
  return run.entries.length > 0 && tableCard("Traffic entries", columns, run.entries, { wide: true, remark });
}
