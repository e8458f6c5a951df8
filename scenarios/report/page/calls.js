// The response times of rpc entries, of one run or across several.

const CALL_STATISTICS = [MEAN, MEDIAN, P95, P99, P999];

function callTiles({ calls }) {
  const tile = (statistic) => {
    const [time] = calls.timeNs[statistic];
    const text = `${STATISTIC_NAMES[statistic]} response time`;
    return [quantity(time, UNITS.time), time === null && calls.unfinished > 0 ? `${text}: among the unfinished` : text];
  };
  return (
    calls &&
    tileRow([...[MEAN, MEDIAN, P99].map(tile), [digits(calls.unfinished), `of ${counted(calls.count, "call")} unfinished`]])
  );
}

function responseTimeCard(groups) {
  const lines = groups.map((group) => ({
    name: groups.length > 1 ? group.label : "",
    points: distributionPoints(group.calls?.distribution ?? [], group.calls?.count),
  }));
  const draw = () =>
    linePlot(
      lines,
      { title: "Response time", units: UNITS.time, log: true },
      { title: "Calls answered", units: UNITS.share, include: [1], ceiling: 1 },
    );
  const remark =
    "A call lasts from its requests until its last response has arrived." +
    (groups.some((group) => group.calls?.unfinished) ? " Unfinished calls count, so a curve can end below 100%." : "") +
    intervalRemark(groups, "bands");
  return lines.some((line) => line.points.length > 0) && plotCard("Response time", draw, { remark });
}

function callEntriesCard({ summary }) {
  const time = (key) => (entry) => quantity(entry[key], UNITS.time);
  const columns = [
    ["Entry", (entry) => entry.entry],
    ["Answered", (entry) => digits(entry.calls_completed)],
    ["Unfinished", (entry) => digits(entry.calls_unfinished)],
    ["Mean", time("mean_response_time_ns")],
    ["Median", time("median_response_time_ns")],
    ["99th percentile", time("p99_response_time_ns")],
  ];
  return jobTable("Calls by entry", columns, summary.calls ?? [], "Over the whole run.", false);
}

function callComparisonCard(groups) {
  const columns = [
    ["Scenario", (group) => group.label],
    ["Calls", (group) => digits(group.calls.count)],
    ["Unfinished", (group) => digits(group.calls.unfinished)],
    ...CALL_STATISTICS.map((statistic) => [
      STATISTIC_NAMES[statistic].replace(/^./, (letter) => letter.toUpperCase()),
      (group) => estimated(group.calls.timeNs[statistic], UNITS.time),
    ]),
  ];
  const rows = groups.filter((group) => group.calls);
  const remark = "Calls are counted over all seeds." + intervalRemark(rows, "± gives");
  return rows.length > 0 && tableCard("Response times", columns, rows, { wide: true, remark });
}

/** `run` is that of a page with only one. */
function callsSection(report, run) {
  const plotted = report.groups.filter((group) => group.bySize);
  return section("Calls", responseTimeCard(plotted), run ? callEntriesCard(run) : callComparisonCard(report.groups));
}
