// Puts the page together.

function selectionNote(report) {
  const parts = [
    report.entry && `only the entry "${report.entry}"`,
    report.warmupNs > 0 && `only flows that start at ${quantity(report.warmupNs, UNITS.time)} or later`,
    report.senderSide && "timed at the sender",
  ].filter(Boolean);
  return (
    parts.length > 0 &&
    html("p", { class: "advice" }, `Flow${report.groups.some((group) => group.calls) ? " and call" : ""} figures: ${parts.join("; ")}. Totals, jobs, links and series count all traffic.`)
  );
}

const provenance = (run) => note(`Seed ${run.seed} · digest ${run.summary.digest} · fmsim ${run.summary.version}`);

/** Jobs whose messages have no rows leave no flows to show. */
const hasOnlyJobs = (report, runs) =>
  runs.some((run) => jobsOf(run).length > 0 || run.summary.calls) && !report.groups.some((group) => group.hasFlows);

function singleRunPage(report, run) {
  const [group] = report.groups;
  return [
    provenance(run),
    troubles(run),
    selectionNote(report),
    callTiles(group),
    totals(run),
    jobsSection("Jobs", run),
    callsSection(report, run),
    section(
      "Flows",
      !hasOnlyJobs(report, [run]) && completionCards(report),
      worstFlowsCard(run),
      entriesCard(run, group.jain[0]),
    ),
    section("Network", networkCards(run)),
    seriesSection("Recorded series", [run]),
    section("How it ran", rankCards(run)),
  ];
}

function comparisonPage(report, runs) {
  const detailsOf = (run) =>
    html(
      "div",
      {},
      provenance(run),
      troubles(run),
      totals(run),
      jobsSection("Its jobs", run),
      section("Its traffic", worstFlowsCard(run), entriesCard(run), callEntriesCard(run)),
      section("Its network", networkCards(run)),
      section("How it ran", rankCards(run)),
    );
  const details = html("div", {}, detailsOf(runs[0]));
  const choice = chooser(
    "Run",
    runs.map((run) => `${run.label}, seed ${run.seed}`),
    (index) => details.replaceChildren(detailsOf(runs[index])),
  );
  const repeated = report.groups.some((group) => group.seeds > 1);
  return [
    note(
      `${counted(report.groupCount, "scenario")}, with up to ${counted(most(report.groups.map((group) => group.seeds)), "seed")} each`,
    ),
    selectionNote(report),
    rankingSection(report),
    callsSection(report),
    !hasOnlyJobs(report, runs) &&
      section("Comparison", completionCards(report), comparisonCards(report), sharingCards(report)),
    seriesSection(repeated ? "Recorded series, of each scenario's first seed" : "Recorded series", runs),
    html("h2", {}, "One run in detail ", choice),
    details,
  ];
}

function main() {
  const [report, details] = JSON.parse(document.getElementById("figures").textContent);
  const runs = details.map((run, index) => ({
    ...run,
    label: report.groups[index].label,
    summary: JSON.parse(run.summary),
  }));
  const names = [...new Set(runs.map((run) => run.summary.name))];
  const title = names.length > 3 ? "Comparison" : names.join(", ");
  const single = report.groupCount === 1 && report.groups[0].seeds === 1 && !report.standings;
  document.title = `${title} – fmsim report`;
  filled(document.querySelector("main"), {}, [
    html("h1", {}, title),
    single ? singleRunPage(report, runs[0]) : comparisonPage(report, runs),
  ]);
}

main();
