// Recorded series over time, with the events that explain them.

const SERIES_KINDS = [
  {
    set: "linkSeries",
    noun: "link directions",
    plots: [
      { value: 0, peak: 1, heading: "Queue length", title: "Queued", units: UNITS.bytes },
      { value: 2, capacity: 4, heading: "Link throughput", title: "Throughput", units: UNITS.rate },
      {
        value: 5,
        peak: 6,
        heading: "Queueing delay",
        title: "Delay",
        units: UNITS.time,
        remark: "How long the link needs for all that its port has, which is what an arrival waits in a FIFO queue.",
      },
      {
        value: 3,
        heading: "Pauses",
        title: "Time paused",
        drawnBy: stripPlot,
        remark: "The share of the time in which PFC held back a class. What was never paused has no strip.",
      },
    ],
  },
  {
    set: "flowSeries",
    noun: "flows",
    plots: [
      { value: 0, heading: "Congestion window", title: "Window", units: UNITS.bytes },
      { value: 1, heading: "Flow rate", title: "Acknowledged", units: UNITS.rate },
      { value: 2, heading: "Round-trip time", title: "Smoothed RTT", units: UNITS.time },
    ],
  },
];
const EVENT_FLAGS = "ABCDEF";

/** A series' name, with that of the traffic entry that starts with this flow. */
function seriesName(run, series) {
  const entry = run.entries.find(
    ({ name, firstFlow, flows }) => flows === 1 && series.name === `flow ${firstFlow}` && /\D/.test(name),
  );
  return entry ? `${series.name} (${entry.name})` : series.name;
}

const hasValues = (series, value) => series.values[value].some((figure) => figure !== null);

/** A single value holds at all times. */
function seriesPoints(series, value) {
  const figures = series?.values[value] ?? [];
  const points = (series?.timesNs ?? []).map((x, i) => ({ x, y: figures[figures.length === 1 ? 0 : i] ?? null }));
  return points.filter((point) => point.y !== null);
}

/** A mark for each time in a range at which a run has events. An event that only some runs have names them. */
function eventMarks(runs, [from, to] = [0, Infinity]) {
  const times = new Map();
  for (const run of runs) {
    for (const { atNs, text } of run.events) {
      if (atNs < from || atNs > to) continue;
      const texts = times.get(atNs) ?? times.set(atNs, new Map()).get(atNs);
      texts.set(text, (texts.get(text) ?? new Set()).add(run));
    }
  }
  const described = ([text, owners]) =>
    owners.size < runs.length ? `${text} (${[...owners].map((run) => run.label).join("; ")})` : text;
  return [...times]
    .sort(([a], [b]) => a - b)
    .map(([x, texts], index) => ({
      x,
      tip: `${instant(x)}: ${[...texts].map(described).join("; ")}`,
      flag: EVENT_FLAGS.charAt(index),
    }));
}

/** From the first start to the last stop of the runs' `record`. Undefined where that is the whole run. */
function recordedRange(runs) {
  const isPart = ({ windowNs: [from, to], summary }) => from > 0 || to < summary.simulated_ns;
  const ends = runs.flatMap((run) => run.windowNs);
  return runs.some(isPart) ? [least(ends), most(ends)] : undefined;
}

/** The ways to draw a plot. A capacity far above the throughput would flatten it, so it can be left out. */
function measuresOf({ value, peak, capacity }, sets, hasCapacity) {
  if (hasCapacity) {
    return [
      { value, area: capacity, text: "with capacity" },
      { value, text: "alone" },
    ];
  }
  if (!peak || !sets.some((set) => set.averaged)) return [{ value, text: "" }];
  return [
    { value, text: "mean" },
    { value: peak, text: "peak" },
  ];
}

/** Of one run, the series whose names are `ticked`. Of several, one link or flow at a time, with a curve for each run. */
function seriesCard(plot, sets, runs, ticked) {
  const shown = sets.flatMap((set) => set.shown).filter((series) => hasValues(series, plot.value));
  if (shown.length === 0) return null;
  const hasCapacity = plot.capacity && shown.some((series) => hasValues(series, plot.capacity));
  const names = runs.length > 1 ? [...new Set(shown.map((series) => series.name))] : [""];
  const views = names.flatMap((name) =>
    measuresOf(plot, sets, hasCapacity).map((measure) => ({
      ...measure,
      name,
      text: [name, measure.text].filter(Boolean).join(", "),
    })),
  );
  const time = {
    title: "Time",
    units: UNITS.time,
    include: runs.map((run) => run.summary.simulated_ns),
    range: recordedRange(runs),
    marks: eventMarks(runs, recordedRange(runs)),
  };
  const curves = (series, { value, area }) => ({ points: seriesPoints(series, value), area: seriesPoints(series, area) });
  const linesOfRuns = (view) =>
    runs.map((run, i) => {
      const series = sets[i].shown.find(({ name }) => name === view.name);
      return { name: run.label, ...curves(series, view) };
    });
  // A series has one colour in all plots.
  const linesOfSeries = (view) =>
    sets[0].shown
      .filter((series) => ticked.has(series.name))
      .map((series, style) => ({ name: seriesName(runs[0], series), style, ...curves(series, view) }))
      .filter((line) => line.points.length > 0);
  const draw = (choice) => {
    const text = hasCapacity ? views[choice].name : views[choice].text;
    const title = text ? `${plot.title}, ${shortened(text, 24)}` : plot.title;
    const lines = (runs.length > 1 ? linesOfRuns : linesOfSeries)(views[choice]);
    return (plot.drawnBy ?? linePlot)(lines, time, { title, units: plot.units, areaName: "capacity" });
  };
  const remark = hasCapacity ? "The shaded area is the link's capacity." : plot.remark;
  return plotCard(plot.heading, draw, { choices: views.map((view) => view.text), remark });
}

/** Boxes that add series to `ticked` and take them out. */
function seriesPicker(noun, run, set, ticked, cards) {
  const heading = html("summary", {});
  const describe = () => (heading.textContent = `Choose ${noun}: ${ticked.size} of ${digits(set.recorded)} are drawn`);
  const boxes = set.shown.map(({ name }) => {
    const box = html("input", { type: "checkbox", ...NOT_RESTORED });
    box.checked = ticked.has(name);
    box.addEventListener("change", update);
    return box;
  });
  function update() {
    set.shown.forEach(({ name }, i) => (boxes[i].checked ? ticked.add(name) : ticked.delete(name)));
    describe();
    for (const card of cards) card.dispatchEvent(new Event("redraw"));
  }
  const none = html("input", { type: "button", value: "Clear" });
  none.addEventListener("click", () => {
    for (const box of boxes) box.checked = false;
    update();
  });
  describe();
  const labels = set.shown.map((series, i) => html("label", {}, boxes[i], seriesName(run, series)));
  return html("details", { class: "card wide" }, heading, html("div", { class: "choices" }, labels), none);
}

function seriesCards({ set: key, noun, plots }, runs) {
  const sets = runs.map((run) => run[key]);
  const ticked = new Set(sets[0].shown.slice(0, runs[0].drawnAtFirst).map((series) => series.name));
  const cards = plots.map((plot) => seriesCard(plot, sets, runs, ticked)).filter(Boolean);
  const cut = sets.find((set) => set.recorded > set.shown.length);
  const remark = [
    sets.some((set) => set.recorded > runs[0].drawnAtFirst) && `The busiest ${noun} come first.`,
    cut &&
      `The page holds ${cut.shown.length} of ${digits(cut.recorded)}; fmsim report --series NAME puts others first.`,
  ].filter(Boolean);
  return [
    remark.length > 0 && html("p", { class: "note wide" }, remark.join(" ")),
    runs.length === 1 && sets[0].shown.length > 2 && seriesPicker(noun, runs[0], sets[0], ticked, cards),
    cards,
  ];
}

function eventsNote(runs) {
  const crowded = runs.find((run) => run.eventCount > run.events.length);
  const remark = [
    eventMarks(runs).length > EVENT_FLAGS.length && "Point at a dashed line, or press it, for its event.",
    crowded && `Only the first ${crowded.events.length} of ${counted(crowded.eventCount, "event")} are marked.`,
    ...runs.map((run) => run.eventProblem && `Warning: ${run.eventProblem}.`),
  ].filter(Boolean);
  return remark.length > 0 && html("p", { class: "note wide" }, remark.join(" "));
}

function seriesSection(title, runs) {
  const sets = runs.flatMap((run) => SERIES_KINDS.map(({ set }) => run[set]));
  if (sets.every((set) => set.recorded === 0)) return null;
  const range = recordedRange(runs);
  const remark = [
    range && `Recorded from ${range[0] ? instant(range[0]) : "the start"} to ${instant(range[1])}.`,
    sets.some((set) => set.averaged) &&
      `Each point stands for the samples in a thousandth of ${range ? "that time" : "the run"}.`,
  ].filter(Boolean);
  return section(
    title,
    SERIES_KINDS.map((kind) => seriesCards(kind, runs)),
    remark.length > 0 && html("p", { class: "note wide" }, remark.join(" ")),
    eventsNote(runs),
  );
}
