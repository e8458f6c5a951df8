// Jobs and collectives: their figures, their times over the run, and the ranking of a comparison.

const MOST_JOB_ROWS = 50;
const MOST_JOB_TILES = 6;

const duration = (ns) => quantity(ns, UNITS.time);
const bandwidth = (bps) => quantity(bps, UNITS.rate);
const collectiveName = (group, kind) => (group ? `${group} ${kind}` : kind);
/** An entry without a name has its position. */
const jobName = (entry) => (/\D/.test(entry) ? entry : `entry ${entry}`);
const jobsOf = (run) => run.summary.jobs ?? [];

function tilesOfJob(job, isAlone) {
  const of = isAlone ? "" : ` of ${shortened(jobName(job.entry), 40)}`;
  const meanOf = (count) => (count > 1 ? `, mean of ${digits(count)}` : "");
  const ended = job.collectives.filter((group) => group.collectives_completed > 0);
  const bandwidths = ended.map((group) => [
    bandwidth(group.bus_bandwidth_bps),
    `bus bandwidth${of}, ${collectiveName(group.group, group.kind)}`,
  ]);
  if (job.iterations_completed === 0) {
    const isOneCollective = job.collectives.length === 1 && !job.collectives[0].group;
    if (!isOneCollective || ended.length === 0) return [["–", `no iteration${of} finished`]];
    const [{ collective_time_ns: time, collectives_completed: runs, kind }] = ended;
    return [[duration(time), `${kind} time${of}${meanOf(runs)}`], ...bandwidths];
  }
  const exposed = quantity(job.exposed_time_ns / (job.iteration_time_ns || 1), UNITS.share);
  return [
    [duration(job.iteration_time_ns), `iteration time${of}${meanOf(job.iterations_completed)}`],
    isAlone && job.iterations_completed > 1 && [duration(job.max_iteration_time_ns), "slowest iteration"],
    isAlone && [duration(job.exposed_time_ns), `exposed (${exposed})`],
    // Among several jobs there is room for one group each, and gradients are what crosses the fabric.
    ...(isAlone ? bandwidths : [bandwidths[Math.max(0, ended.findIndex(({ group }) => group === "data"))]]),
  ].filter(Boolean);
}

function jobTiles(run) {
  const jobs = jobsOf(run);
  const tiles = jobs.slice(0, MOST_JOB_TILES).flatMap((job) => tilesOfJob(job, jobs.length === 1));
  return tiles.length > 0 && tileRow(tiles.slice(0, MOST_JOB_TILES));
}

function jobTable(title, columns, rows, meaning, wide) {
  const cut =
    rows.length > MOST_JOB_ROWS ? `The first ${MOST_JOB_ROWS} of ${digits(rows.length)}; summary.json has all. ` : "";
  return rows.length > 0 && tableCard(title, columns, rows.slice(0, MOST_JOB_ROWS), { wide, remark: cut + meaning });
}

/** With `isBeside`, the last leaves room for a plot beside it. */
function jobTables(run, isBeside) {
  const jobs = jobsOf(run);
  const iterating = jobs.filter((job) => job.iterations_completed > 0);
  const groups = jobs.flatMap((job) => job.collectives.map((group) => ({ ...group, entry: job.entry })));
  const groupName = ({ entry, group, kind }) =>
    (jobs.length > 1 ? `${jobName(entry)}: ` : "") + collectiveName(group, kind);
  return [
    jobs.length > 1 &&
      jobTable(
        "Iterations",
        [
          ["Job", (job) => jobName(job.entry)],
          ["Mean time", (job) => duration(job.iteration_time_ns)],
          ["Slowest", (job) => duration(job.max_iteration_time_ns)],
          ["Exposed", (job) => duration(job.exposed_time_ns)],
          ["Finished", (job) => digits(job.iterations_completed)],
        ],
        iterating,
        "Exposed is the time in which even the busiest GPU did not compute.",
        true,
      ),
    jobTable(
      "Collectives",
      [
        ["Collective", groupName],
        ["Bus bandwidth", (group) => bandwidth(group.bus_bandwidth_bps)],
        ["Mean time", (group) => duration(group.collective_time_ns)],
        ["Finished", (group) => digits(group.collectives_completed)],
      ],
      groups,
      "Bus bandwidth is as in nccl-tests, but in bits. A collective's time includes the wait for a host that is late.",
      !isBeside,
    ),
  ];
}

/** Level from the start of each step to its end, so that an event's mark falls within the iteration that it struck. */
function stepLine(name, steps, figure) {
  const points = steps.flatMap((step) => {
    const which = step.first === step.last ? `iteration ${step.first}` : `iterations ${step.first} to ${step.last}`;
    const y = step[figure];
    const middle = { x: (step.startNs + step.finishNs) / 2, y, tip: `${name}, ${which}: ${duration(y)}` };
    return [{ x: step.startNs, y }, steps.length <= 50 && middle, { x: step.finishNs, y }].filter(Boolean);
  });
  return { name, points };
}

function iterationsCard(run) {
  const { firstJobs, jobCount, ofCollectives } = run.jobs;
  const jobs = firstJobs.filter((job) => job.steps.length > 0);
  if (!jobs.some((job) => job.steps.length > 1)) return null;
  const merged = jobs.some(({ steps }) => steps[0].first < steps[0].last);
  const title = ofCollectives ? "Collective time" : "Iteration time";
  const figures = [
    ["meanNs", merged ? "mean" : "whole"],
    merged && ["longestNs", "slowest"],
    !ofCollectives && ["exposedNs", "exposed"],
  ].filter(Boolean);
  const endNs = most(jobs.map(({ steps }) => steps.at(-1).finishNs));
  const byJob = jobs.length > 1 || figures.length === 1;
  const draw = (choice) =>
    linePlot(
      byJob
        ? jobs.map((job) => stepLine(jobName(job.entry), job.steps, figures[choice][0]))
        : figures.map(([figure, name]) => stepLine(name, jobs[0].steps, figure)),
      { title: "Time", units: UNITS.time, marks: eventMarks([run], [0, endNs]) },
      { title: byJob && figures.length > 1 ? `${title}, ${figures[choice][1]}` : title, units: UNITS.time },
    );
  const remark = [
    merged ? "A step stands for several iterations." : "Each iteration is drawn from its start to its end.",
    !ofCollectives && "Exposed is the time in which even the busiest GPU did not compute.",
    jobCount > firstJobs.length && `The first ${firstJobs.length} of ${digits(jobCount)} jobs.`,
  ];
  return plotCard(`${title}s`, draw, {
    choices: byJob ? figures.map(([, name]) => name) : [],
    remark: remark.filter(Boolean).join(" "),
  });
}

function jobsSection(title, run) {
  const times = iterationsCard(run);
  const plots = [times, ...run.jobs.timelines.map((timeline) => timelineCard(run, timeline))];
  return section(title, jobTables(run, Boolean(times)), plots, plots.some(Boolean) && eventsNote([run]));
}

const RANKED_FIGURES = [
  { title: "Iteration time", key: "iterationNs", units: UNITS.time },
  { title: "Exposed", key: "exposedNs", units: UNITS.time },
  { title: "Bus bandwidth", key: "busBandwidth", units: UNITS.rate },
  { title: "Collective time", key: "collectiveNs", units: UNITS.time },
];

function rankingSection({ standings }) {
  if (!standings) return null;
  const { rows, count, byIterationTime } = standings;
  const figures = RANKED_FIGURES.filter(({ key }) => rows.some((row) => row[key][0] !== null));
  const placed = rows.filter((row) => row.place > 0);
  const ranked = byIterationTime ? "iterationNs" : "busBandwidth";
  const behind = (row) => {
    const change = row[ranked][0] / placed[0][ranked][0] - 1;
    return change ? `${change > 0 ? "+" : "−"}${quantity(Math.abs(change), UNITS.share)}` : "";
  };
  const figureColumns = figures.map(({ title, key, units }) => [title, (row) => estimated(row[key], units)]);
  const columns = [
    ["Scenario", (row) => (row.place ? `${row.place}. ${row.label}` : `${row.label} (${row.whyUnplaced})`)],
    figureColumns[0],
    placed.length > 1 && ["Against the best", (row) => (row.place ? behind(row) : "–")],
    ...figureColumns.slice(1),
    ["Seeds", (row) => digits(row.seeds)],
  ];
  const remark =
    "Each figure covers all of a run's jobs." +
    intervalRemark(rows, "± gives") +
    (placed.length < rows.length
      ? " A scenario with a failed or unfinished run has no place, and its figures cover only what finished."
      : "") +
    (count > rows.length ? ` The first ${digits(rows.length)} of ${digits(count)}; sweep.csv has all.` : "");
  const bars = (figure) =>
    plotCard(figure.title, () =>
      barPlot(
        placed.slice(0, 24).map((row) => {
          const [mean, margin] = row[figure.key];
          return { name: row.label, parts: mean === null ? [] : [mean], margin };
        }),
        figure,
      ),
    );
  return section(
    `Ranked by ${byIterationTime ? "iteration time" : "bus bandwidth"}`,
    tableCard("Best first", columns.filter(Boolean), rows, { wide: true, remark }),
    placed.length > 1 && figures.slice(0, 2).map(bars),
  );
}
