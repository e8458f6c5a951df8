// The network, with each link's load, drops, queue or pauses, and each node's rank.

const LOAD_COLOURS = [
  [200, 206, 215],
  [235, 196, 100],
  [236, 140, 44],
  [206, 62, 36],
  [128, 12, 44],
];
const MOST_NAMED_RANKS = COLOURS.length;
const DROP_COLOUR = "#6a1fd0";
const LISTED_LINKS = 5;

const LINK_MEASURES = [
  { title: "Utilisation", key: "utilization", units: UNITS.share },
  { title: "Drops", key: "drops", units: UNITS.plain },
  { title: "Peak queue", key: "queue", units: UNITS.bytes },
  { title: "Time paused", key: "pausedNs", units: UNITS.time },
];

/** `heat` is from 0 to 1. */
function heatColour(heat) {
  const place = Math.min(heat, 0.9999) * (LOAD_COLOURS.length - 1);
  const [from, to] = LOAD_COLOURS.slice(Math.floor(place));
  return `rgb(${from.map((value, i) => Math.round(value + (to[i] - value) * (place % 1)))})`;
}

function heatKey(x, y, measure, highest) {
  const swatches = Array.from({ length: 30 }, (_, i) =>
    svg("rect", { x: x + 92 + 4 * i, y: y - 9, width: 4.5, height: 10, fill: heatColour(i / 29) }),
  );
  return [
    label(x, y, measure.title),
    label(x + 87, y, "0", { "text-anchor": "end" }),
    swatches,
    label(x + 218, y, quantity(highest, measure.units)),
  ];
}

const cross = ([x, y], size, ...children) =>
  svg(
    "path",
    {
      d: `M${(x - size).toFixed(1)},${(y - size).toFixed(1)}l${2 * size},${2 * size}m0,${-2 * size}l${-2 * size},${2 * size}`,
      stroke: DROP_COLOUR,
      "stroke-width": size / 2,
    },
    children,
  );

const badge = ([x, y], number, ...children) => [
  svg("circle", { cx: x, cy: y, r: 8, fill: "white", stroke: INK }, children),
  label(x, y + 4, String(number), { "text-anchor": "middle", "font-size": 11, "pointer-events": "none" }),
];

function linksOf(run) {
  return run.links.map(([a, b, utilization, drops, queue, pausedNs, name]) => {
    const figures = [
      `${quantity(utilization, UNITS.share)} used`,
      counted(drops, "drop"),
      queue > 0 && `peak queue ${quantity(queue, UNITS.bytes)}`,
      pausedNs > 0 && `paused ${quantity(pausedNs, UNITS.time)}`,
    ];
    const title = `${name ? `${name}: ` : ""}${run.nodes[a][0]} – ${run.nodes[b][0]}`;
    return { a, b, utilization, drops, queue, pausedNs, title, tip: `${title}: ${figures.filter(Boolean).join(", ")}` };
  });
}

/** Gives each link its `path`, and a function from a share of its length to a point. Parallel links bow apart. */
function routed(links, points) {
  const repeats = new Map();
  return links.map((link) => {
    const ends = [Math.min(link.a, link.b), Math.max(link.a, link.b)];
    const repeat = repeats.get(String(ends)) ?? 0;
    repeats.set(String(ends), repeat + 1);
    const [[x1, y1], [x2, y2]] = ends.map((end) => points[end]);
    const bow = (Math.ceil(repeat / 2) * (repeat % 2 ? 10 : -10)) / (Math.hypot(x2 - x1, y2 - y1) || 1);
    const corners = [
      [x1, y1],
      [(x1 + x2) / 2 - bow * (y2 - y1), (y1 + y2) / 2 + bow * (x2 - x1)],
      [x2, y2],
    ];
    const [start, through, end] = corners.map((point) => point.map((value) => value.toFixed(1)));
    const along = (t) =>
      [0, 1].map((d) => (1 - t) ** 2 * corners[0][d] + 2 * t * (1 - t) * corners[1][d] + t ** 2 * corners[2][d]);
    return { ...link, path: `M${start}Q${through} ${end}`, along };
  });
}

/** `links` come hottest first, and those are drawn on top. */
function drawLinks(links, heatOf) {
  const thickness = links.length > 1000 ? 0.5 : links.length > 150 ? 0.8 : 1.8;
  const mostDrops = most(links.map((link) => link.drops));
  const lines = [...links].reverse().map((link) => {
    const heat = heatOf(link);
    return svg(
      "path",
      { d: link.path, fill: "none", stroke: heatColour(heat), "stroke-width": thickness + 3.5 * heat ** 2 },
      tooltip(link.tip),
    );
  });
  const crosses = links
    .filter((link) => link.drops > 0)
    .map((link) => cross(link.along(0.5), 2.5 + Math.round(4 * Math.sqrt(link.drops / mostDrops)), tooltip(link.tip)));
  return [lines, crosses];
}

/** Numbers on the `links`, each where it is clear of the others, or else most nearly so. */
function drawBadges(links) {
  const taken = [];
  return links.map((link, index) => {
    const places = [0.28, 0.72, 0.14, 0.86, 0.4, 0.6].map(link.along);
    const room = ([x, y]) => least([17, ...taken.map(([u, v]) => Math.hypot(x - u, y - v))]);
    const place = places.reduce((best, next) => (room(next) > room(best) ? next : best));
    taken.push(place);
    return badge(place, index + 1, tooltip(link.tip));
  });
}

/** The key to the badges, from `top` down. */
function listLinks(links, top, width) {
  let bottom = top;
  const drawn = links.map((link, index) => {
    const lines = wrapped(shortened(link.tip, 170), Math.floor((width - 36) / LETTER_WIDTH));
    const y = bottom + 14;
    bottom += lines.length * LINE_HEIGHT + 5;
    return [badge([18, y - 4], index + 1), paragraph(32, y, lines)];
  });
  return { drawn, bottom };
}

/** Names as many nodes as there is room for: the ends of the `listed` links first, and then switches. */
function drawNames(nodes, points, listed) {
  const others = nodes.length > 80 ? [] : [...nodes.keys()].sort((a, b) => nodes[a].isLeaf - nodes[b].isLeaf);
  const taken = [];
  return [...new Set([...listed.flatMap(({ a, b }) => [a, b]), ...others])]
    .map((index) => {
      const text = shortened(nodes[index].name, 20);
      const [x, y, half] = [points[index][0], points[index][1] + 18, 3.2 * text.length + 1];
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 12)) return null;
      taken.push({ x, y, half });
      return label(x, y, text, {
        "text-anchor": "middle",
        "font-size": 11,
        stroke: "white",
        "stroke-width": 3,
        "paint-order": "stroke",
        "pointer-events": "none",
      });
    });
}

/** Colours are relative to the highest link, or a short burst in a long run would leave all of them grey. */
function drawTopology(run, measure) {
  const nodes = run.nodes.map(([name, tier, along, longitude, latitude]) => ({
    name,
    tier,
    along,
    longitude,
    latitude,
    isLeaf: tier === 0,
  }));
  const [width, height] = [Math.min(1180, CARD_WIDTH), nodes.length > 10 ? (NARROW ? 300 : 400) : 220];
  const margin = NARROW ? 22 : 50;
  const unrouted = linksOf(run);
  const points = layOut(nodes, unrouted, run.part, [margin, 14], [width - margin, height - 26]);
  const links = routed(unrouted, points).sort((p, q) => q[measure.key] - p[measure.key] || q.drops - p.drops);
  const highest = links[0][measure.key];
  const listed = links.slice(0, LISTED_LINKS).filter((link) => link[measure.key] > 0);

  const partition = run.summary.run.partition ?? [];
  const rankOf = new Map(partition.flatMap((names, rank) => names.map((name) => [name, rank])));
  const radius = (nodes.length > 250 ? 2.4 : nodes.length > 80 ? 4 : 6) * (NARROW ? 0.6 : 1);
  const circles = nodes.map(({ name, isLeaf }, index) => {
    const rank = rankOf.get(name);
    return svg(
      "circle",
      {
        cx: points[index][0],
        cy: points[index][1],
        r: isLeaf ? radius * 0.7 : radius,
        fill: rank === undefined ? "#3b4657" : colourOf(rank),
      },
      tooltip(rank === undefined ? name : `${name}, on rank ${rank}`),
    );
  });
  const ranksInRow = Math.floor(width / 74);
  const named = partition.slice(0, MOST_NAMED_RANKS);
  const dropsAt = NARROW ? [18, height + 30] : [330, height + 10];
  const hasDrops = links.some((link) => link.drops > 0);
  const ranksTop = (hasDrops ? dropsAt[1] : height + 10) + 20;
  const ranks = named.map((_, rank) => {
    const [x, y] = [18 + 74 * (rank % ranksInRow), ranksTop + 20 * Math.floor(rank / ranksInRow)];
    return [svg("circle", { cx: x, cy: y, r: 5, fill: colourOf(rank) }), label(x + 10, y + 4, `rank ${rank}`)];
  });
  const list = listLinks(listed, ranksTop - 8 + 20 * Math.ceil(named.length / ranksInRow), width);
  return picture(
    "The topology",
    width,
    list.bottom + 2,
    drawLinks(links, (link) => link[measure.key] / (highest || 1)),
    circles,
    drawNames(nodes, points, listed),
    drawBadges(listed),
    heatKey(10, height + 14, measure, highest),
    hasDrops && [cross(dropsAt, 5), label(dropsAt[0] + 14, dropsAt[1] + 4, "dropped packets; larger for more")],
    ranks,
    list.drawn,
  );
}

function topologyCard(run) {
  const { nodes, links, run: facts } = run.summary;
  const remark = [
    run.part === "without-leaves" && `Of ${counted(nodes, "node")}, those with a single link are left out unless it is a hot one.`,
    run.part === "busiest" &&
      `The network is too large to draw: these are the ${run.links.length} hottest of its ${counted(links, "link")}.`,
    "A link shows the higher of its two directions, and the drops of both. Point at a node or link, or press it, for its name.",
    facts.ranks > 1 && !facts.partition && "The partition is kept only for smaller networks.",
    facts.partition?.length > MOST_NAMED_RANKS && `The ranks' colours repeat after ${MOST_NAMED_RANKS}.`,
  ]
    .filter(Boolean)
    .join(" ");
  if (run.links.length === 0) return null;
  const drawn = linksOf(run);
  const measures = LINK_MEASURES.filter(({ key }, index) => index === 0 || drawn.some((link) => link[key] > 0));
  return plotCard("Topology and load", (choice) => drawTopology(run, measures[choice]), {
    choices: measures.map((measure) => measure.title),
    wide: true,
    remark,
  });
}
