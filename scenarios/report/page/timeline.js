// What some of a job's GPUs did when: a lane of computation for each, and its collectives in thin lanes below.

const GPU_COLOURS = new Map([
  ["forward", "#56b4e9"],
  ["backward", "#0072b2"],
  ["compute", "#0072b2"],
  ["waiting", "#d5d9e0"],
]);
const COLLECTIVE_COLOURS = ["#d55e00", "#009e73", "#cc79a7", "#e69f00", "#333333", "#8c6d31", "#6a1fd0", "#b2182b"];
const LANES = { gpu: 20, collective: 8, gap: 1, name: 18 };

const activityName = ({ group, activity }) => collectiveName(group, activity);
const activitiesIn = (timelines) =>
  new Set(timelines.flatMap(({ periods }) => periods).flatMap(({ activities }) => activities.map(activityName)));
const sharesOf = (letters) => [...letters].map((letter) => (letter.charCodeAt(0) - 97) / 25);

/** The area between two heights in each bin, with neighbours that are alike as one rectangle. */
function binnedArea(lows, highs, left, width, yOf) {
  const xOf = (bin) => (left + (width * bin) / lows.length).toFixed(2);
  let d = "";
  for (let from = 0, to = 1; from < lows.length; from = to++) {
    while (to < lows.length && lows[to] === lows[from] && highs[to] === highs[from]) ++to;
    if (highs[from] > lows[from])
      d += `M${xOf(from)},${yOf(lows[from]).toFixed(1)}H${xOf(to)}V${yOf(highs[from]).toFixed(1)}H${xOf(from)}z`;
  }
  return d;
}

/** The activities of one lane, stacked from its `bottom` up by their shares of each bin. */
function lane(activities, { left, width, bottom, height }, attributesOf) {
  let lows = null;
  return activities.map((activity) => {
    // However short, an activity that has a lane to itself gets a pixel.
    const floor = activities.length === 1 ? 1 / height : 0;
    const shares = sharesOf(activity.shares).map((share) => share && Math.max(share, floor));
    lows ??= shares.map(() => 0);
    const highs = shares.map((share, bin) => Math.min(1, lows[bin] + share));
    const d = binnedArea(lows, highs, left, width, (share) => bottom - share * height);
    lows = highs;
    const { fill, tip } = attributesOf(activity);
    return svg("path", { d, fill, "shape-rendering": "crispEdges" }, tooltip(tip));
  });
}

function swatchKey(colours, left, top, width) {
  let [x, y] = [left, top + 10];
  const drawn = [...colours].map(([name, fill]) => {
    const text = shortened(name, 30);
    const length = 34 + widest([text]);
    if (x > left && x + length > width) [x, y] = [left, y + LINE_HEIGHT + 2];
    x += length;
    return [svg("rect", { x: x - length, y: y - 10, width: 14, height: 11, fill }), label(x - length + 19, y, text)];
  });
  return { drawn, bottom: y + 8 };
}

function timelinePlot(run, timeline, period) {
  const width = Math.min(CARD_WIDTH - (NARROW ? 0 : 28), 1210);
  const [left, right] = [PLOT.right, width - PLOT.right];
  const range = [period.fromNs, period.toNs];
  const x = axis({ title: "Time", units: UNITS.time, range }, [], left, right);
  // A collective has one lane in all periods, and one colour in all jobs.
  const names = activitiesIn([timeline]);
  const [collectives, palette] = [names, activitiesIn(run.jobs.timelines)].map((set) =>
    [...set].filter((name) => !GPU_COLOURS.has(name)).sort(),
  );
  const colours = new Map([
    ...[...GPU_COLOURS].filter(([name]) => names.has(name)),
    ...collectives.map((name) => [name, COLLECTIVE_COLOURS[palette.indexOf(name) % COLLECTIVE_COLOURS.length]]),
  ]);
  let bottom = PLOT.top;
  const tracks = timeline.tracks.map((track, index) => {
    const own = period.activities.filter((activity) => activity.track === index);
    const attributesOf = (activity) => {
      const share = quantity(activity.totalNs / (period.toNs - period.fromNs), UNITS.share);
      const name = activityName(activity);
      return { fill: colours.get(name), tip: `${track}, ${name}: ${duration(activity.totalNs)} (${share})` };
    };
    const laneOf = (wanted, height) => {
      bottom += height + LANES.gap;
      const activities = wanted.flatMap((name) => own.filter((activity) => activityName(activity) === name));
      return lane(activities, { left, width: right - left, bottom, height }, attributesOf);
    };
    bottom += LANES.name;
    return [
      label(left, bottom - 2, shortened(track, Math.floor((right - left) / 12))),
      laneOf([...GPU_COLOURS.keys()], LANES.gpu),
      collectives.map((name) => laneOf([name], LANES.collective)),
    ];
  });
  bottom += 4;
  const marks = eventMarks([run], range);
  const key = swatchKey(colours, NARROW ? 4 : PLOT.left, bottom + PLOT.bottom, width);
  const explained = markKey(marks, key.bottom);
  const parts = [horizontalAxis(x, bottom), tracks, markLines(marks, x, bottom), key.drawn, explained.drawn];
  return picture(`Timeline of ${period.name}`, width, explained.bottom, parts);
}

function timelineCard(run, timeline) {
  const { periods, tracks, trackCount, iterationsLeftOut } = timeline;
  const isUnfinished = ({ name }) => name.endsWith("unfinished");
  const describe = (period) =>
    period.name.startsWith("iteration") && !isUnfinished(period)
      ? `${period.name}: ${duration(period.toNs - period.fromNs)}`
      : period.name;
  const remark = [
    periods.length === 1 && `This is ${describe(periods[0])}.`,
    "Each GPU's collectives are the thin lanes below it.",
    "Where activities alternate too fast to draw, each has its share of the height.",
    periods.some(isUnfinished) && "What had not ended when the run did is left blank.",
    trackCount > tracks.length && `The first ${tracks.length} of ${digits(trackCount)} tracks.`,
    iterationsLeftOut > 0 && `timeline.csv has ${counted(iterationsLeftOut, "more iteration")}.`,
  ];
  const title = jobsOf(run).length > 1 ? `Timeline of ${shortened(jobName(timeline.entry), 24)}` : "Timeline";
  return plotCard(title, (choice) => timelinePlot(run, timeline, periods[choice]), {
    choices: periods.map(describe),
    wide: true,
    remark: remark.filter(Boolean).join(" "),
  });
}
