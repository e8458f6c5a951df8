// Plots as SVG. They are styled by attributes, so that a saved one looks the same outside the page.

// On a phone, plots are drawn at its width: shrunk to it, their text could not be read.
const CARD_WIDTH = Math.max(280, (document.documentElement.clientWidth || 1240) - 50);
const NARROW = CARD_WIDTH < 500;
const PLOT = NARROW
  ? { width: CARD_WIDTH, height: 280, left: 56, right: 18, top: 16, bottom: 46 }
  : { width: 580, height: 300, left: 62, right: 22, top: 16, bottom: 46 };
const FONT = "Helvetica, Arial, sans-serif";
const LETTER_WIDTH = 6.8;
const LINE_HEIGHT = 15;
const INK = "#1d2430";
const FAINT = "#586273";
const GRID = "#e7eaef";
// Okabe and Ito's colours, which most colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31"];
const DASHES = ["none", "7 3", "2 3"];

const colourOf = (index) => COLOURS[index % COLOURS.length];
const dashOf = (index) => DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
const label = (x, y, text, attributes = {}) => svg("text", { x, y, fill: INK, ...attributes }, text);
const tooltip = (text) => svg("title", {}, text);
const pathOf = (points) => "M" + points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L");

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `12px ${FONT}` });
const widest = (lines) => most([0, ...lines.map((line) => ruler.measureText(line).width)]);

/** The lines of text of each name, in `width` pixels. */
function nameLines(names, width) {
  const room = Math.floor(width / LETTER_WIDTH);
  return distinctlyShortened(names, 3 * room).map((name) => wrapped(name, room));
}

const paragraph = (x, y, lines, attributes) => lines.map((line, i) => label(x, y + i * LINE_HEIGHT, line, attributes));

function picture(description, width, height, ...children) {
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      role: "img",
      "aria-label": description,
      "font-family": FONT,
      "font-size": 12,
    },
    svg("rect", { width, height, fill: "white" }),
    children,
  );
}

function linearTicks(high, whole) {
  const power = 10 ** Math.floor(Math.log10(high / 5));
  const step = Math.max(whole ? 1 : 0, power * [1, 2, 5, 10].find((factor) => high / (factor * power) <= 6));
  return Array.from({ length: Math.ceil(high / step - 1e-9) + 1 }, (_, i) => i * step);
}

/** The round values from `low` to `high`, more of them on an axis that is longer than a plot's. */
function ticksWithin([low, high], pixels) {
  const step = linearTicks((high - low) * Math.min(1, PLOT.width / pixels))[1];
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

function logTicks(low, high) {
  const first = Math.floor(Math.log10(low) + 1e-9);
  const decades = Math.ceil(Math.log10(high) - 1e-9) - first;
  const stride = Math.max(1, Math.ceil(decades / 8));
  const ticks = Array.from({ length: Math.ceil(decades / stride) + 1 }, (_, i) => 10 ** (first + i * stride)).flatMap(
    (power) => (high / low < 120 ? [power, 2 * power, 5 * power] : [power]),
  );
  return ticks.slice(
    Math.max(
      0,
      ticks.findLastIndex((tick) => tick <= low),
    ),
    ticks.findIndex((tick) => tick >= high) + 1 || undefined,
  );
}

/**
 * An axis for `values`, drawn between the pixels `from` and `to`. It starts at 0, unless `log` is set and the values
 * span so much that a logarithmic one reads better. `whole` says that they are counts, and what is above
 * `ceiling` is drawn at the end. With a `range`, it has exactly those two ends.
 */
function axis({ title, units = UNITS.plain, log = false, whole = false, ceiling = Infinity, range }, values, from, to) {
  const high = range ? range[1] : Math.min(ceiling, Math.max(most(values), 0)) || 1;
  const low = least(values.filter((value) => value > 0));
  const logarithmic = log && high / low > 8;
  const ticks = logarithmic ? logTicks(low, high) : range ? ticksWithin(range, to - from) : linearTicks(high, whole);
  const scale = logarithmic ? Math.log : (value) => value;
  const [first, last] = range ?? [ticks[0], ticks.at(-1)];
  const [size, name] = unitFor(high, units);
  return {
    ticks,
    middle: (from + to) / 2,
    title: logarithmic ? `${title} (log scale)` : name ? `${title} (${name})` : title,
    text: (tick) => (logarithmic ? quantity(tick, units) : range ? exactly(tick / size) : digits(tick / size)),
    place: (value) =>
      from +
      ((to - from) * (scale(Math.min(last, Math.max(first, value))) - scale(first))) / (scale(last) - scale(first)),
  };
}

function horizontalAxis(x, bottom) {
  const room = (x.place(x.ticks.at(-1)) - x.place(x.ticks[0])) / (x.ticks.length - 1);
  const stride = Math.ceil((LETTER_WIDTH * most(x.ticks.map((tick) => x.text(tick).length)) + 4) / room);
  // A long number at either end would reach out of the picture.
  const anchor = (tick) => {
    const overhang = widest([x.text(tick)]) / 2 - PLOT.right;
    const place = x.place(tick);
    return place + overhang > x.place(Infinity) ? "end" : place - overhang < PLOT.right ? "start" : "middle";
  };
  return [
    x.ticks.map((tick, index) => [
      svg("path", {
        d: pathOf([
          [x.place(tick), PLOT.top],
          [x.place(tick), bottom],
        ]),
        stroke: GRID,
      }),
      index % stride === 0 &&
        label(x.place(tick), bottom + 16, x.text(tick), { "text-anchor": anchor(tick), fill: FAINT }),
    ]),
    label(x.middle, bottom + 36, x.title, { "text-anchor": "middle" }),
  ];
}

function verticalAxis(y) {
  const middle = (PLOT.top + PLOT.height - PLOT.bottom) / 2;
  return [
    y.ticks.map((tick) => [
      svg("path", {
        d: pathOf([
          [PLOT.left, y.place(tick)],
          [PLOT.width - PLOT.right, y.place(tick)],
        ]),
        stroke: GRID,
      }),
      label(PLOT.left - 6, y.place(tick) + 4, y.text(tick), { "text-anchor": "end", fill: FAINT }),
    ]),
    label(0, 0, y.title, { "text-anchor": "middle", transform: `translate(12 ${middle}) rotate(-90)` }),
  ];
}

function axes(xSpec, xValues, ySpec, yValues) {
  const x = axis(xSpec, xValues, PLOT.left, PLOT.width - PLOT.right);
  const y = axis(ySpec, yValues, PLOT.height - PLOT.bottom, PLOT.top);
  return { x, y, drawn: [horizontalAxis(x, PLOT.height - PLOT.bottom), verticalAxis(y)] };
}

/** Rows of names, each beside a stroke in the colour that its `styles` or else its position gives, from `top` down. */
function legend(names, top, styles = [...names.keys()]) {
  const left = NARROW ? 4 : PLOT.left;
  let [x, y, below] = [left, top + 8, top + 8];
  const drawn = nameLines(names, PLOT.width - left - 30).map((lines, index) => {
    const length = 42 + widest(lines);
    if (x > left && x + length > PLOT.width) [x, y] = [left, below];
    below = Math.max(below, y + lines.length * LINE_HEIGHT + 2);
    const start = x;
    x += length;
    return [
      svg("path", {
        d: `M${start},${y}h20`,
        stroke: colourOf(styles[index]),
        "stroke-width": 3,
        "stroke-dasharray": dashOf(styles[index]),
      }),
      paragraph(start + 25, y + 4, lines),
    ];
  });
  return { drawn, bottom: names.length ? below - 5 : top };
}

/** A dashed line at each mark's `x`. Those with a `flag` show it above, where there is room. */
function markLines(marks, x, bottom = PLOT.height - PLOT.bottom) {
  let free = 0;
  return marks.map((mark) => {
    const place = x.place(mark.x);
    const d = `M${place.toFixed(1)},${PLOT.top}V${bottom}`;
    const flagged = mark.flag && place >= free;
    if (flagged) free = place + LETTER_WIDTH * mark.flag.length + 4;
    return [
      svg("path", { d, stroke: FAINT, "stroke-dasharray": "4 3", opacity: marks.length > 20 ? 0.35 : 1 }),
      svg("path", { d, stroke: "transparent", "stroke-width": 8, class: "event" }, tooltip(mark.tip)),
      flagged && label(place, PLOT.top - 4, mark.flag, { "text-anchor": "middle", "font-weight": "bold" }),
    ];
  });
}

/** What the flagged marks stand for, from `top` down. */
function markKey(marks, top) {
  const left = NARROW ? 4 : PLOT.left;
  let bottom = top;
  const drawn = marks
    .filter((mark) => mark.flag)
    .map((mark) => {
      const lines = wrapped(shortened(mark.tip, 140), Math.floor((PLOT.width - left - 25) / LETTER_WIDTH));
      const y = bottom + 12;
      bottom += lines.length * LINE_HEIGHT + 2;
      return [label(left + 6, y, mark.flag, { "font-weight": "bold" }), paragraph(left + 25, y, lines, { fill: FAINT })];
    });
  return { drawn, bottom };
}

/** The lines' areas, from the axis up. One that several lines have is drawn once, in grey. */
function areasUnder(lines, styles, x, y, areaName) {
  const owners = new Map();
  lines.forEach(({ area }, index) => {
    if (!area?.length) return;
    const outline = [{ ...area[0], y: 0 }, ...area, { ...area.at(-1), y: 0 }];
    const d = pathOf(outline.map((p) => [x.place(p.x), y.place(p.y)]));
    owners.set(d, [...(owners.get(d) ?? []), index]);
  });
  return [...owners].map(([d, indices]) =>
    svg(
      "path",
      { d, fill: indices.length > 1 ? FAINT : colourOf(styles[indices[0]]), opacity: 0.14, class: "area" },
      tooltip(`${indices.map((index) => lines[index].name).join("; ")}: ${areaName}`),
    ),
  );
}

/**
 * `lines` have a `name`, optionally the number of a `style`, and `points`: x, y, and the margin `dy`. With a `tip` a
 * point is a marker, and its margin a bar; the lines' bars stand side by side. `xSpec` may have `marks`. A line may
 * have an `area`, with points too, which `ySpec.areaName` names.
 */
function linePlot(lines, xSpec, ySpec) {
  const points = lines.flatMap((line) => line.points);
  const { x, y, drawn } = axes(xSpec, [...points.map((p) => p.x), ...(xSpec.include ?? [])], ySpec, [
    ...points.map((p) => p.y + (p.dy ?? 0)),
    ...points.map((p) => p.y),
    ...lines.flatMap((line) => line.area ?? []).map((p) => p.y),
    ...(ySpec.include ?? []),
  ]);
  const pitch = points.some((p) => p.dy && p.tip) ? Math.min(7, (2 * PLOT.right - 8) / lines.length) : 0;
  const styles = lines.map((line, index) => line.style ?? index);
  const curves = lines.map(({ name, points: own }, index) => {
    const shift = pitch * (index - (lines.length - 1) / 2);
    const at = (p, side = 0) => [x.place(p.x) + shift, y.place(p.y + side * (p.dy ?? 0))];
    const colour = colourOf(styles[index]);
    const band = () => pathOf([...own.map((p) => at(p, -1)), ...own.map((p) => at(p, 1)).reverse()]);
    return (
      own.length > 0 && [
        own.some((p) => p.dy && !p.tip) && svg("path", { d: band(), fill: colour, opacity: 0.18 }),
        own.map(
          (p) =>
            p.dy &&
            p.tip &&
            svg("path", {
              d: pathOf([at(p, -1), at(p, 1)]),
              stroke: colour,
              "stroke-width": Math.min(3, pitch),
              opacity: 0.55,
              class: "interval",
            }),
        ),
        svg(
          "path",
          {
            d: pathOf(own.map((p) => at(p))),
            fill: "none",
            stroke: colour,
            "stroke-width": own.length > 150 ? 1.3 : 2,
            "stroke-linejoin": "round",
            "stroke-dasharray": dashOf(styles[index]),
          },
          tooltip(name),
        ),
        own.map(
          (p) =>
            (p.tip || own.length === 1) &&
            svg("circle", { cx: at(p)[0], cy: at(p)[1], r: 3.2, fill: colour }, tooltip(p.tip ?? name)),
        ),
      ]
    );
  });
  const key = legend(lines.some((line) => line.name) ? lines.map((line) => line.name) : [], PLOT.height, styles);
  const marks = xSpec.marks ?? [];
  const explained = markKey(marks, key.bottom);
  const areas = areasUnder(lines, styles, x, y, ySpec.areaName);
  const parts = [drawn, areas, markLines(marks, x), curves, key.drawn, explained.drawn];
  return picture(`${ySpec.title} by ${xSpec.title}`, PLOT.width, explained.bottom, parts);
}

/** `points` have a `name`, a `tip`, and `x` and `y`, each a mean and its margin. One without a mean is only named. */
function scatterPlot(points, xSpec, ySpec) {
  const isKnown = (point) => point.x[0] !== null && point.y[0] !== null;
  const highest = (side) => points.filter(isKnown).map((point) => sum(point[side]));
  const { x, y, drawn } = axes(xSpec, highest("x"), ySpec, highest("y"));
  const markers = points.map((point, index) => {
    if (!isKnown(point)) return null;
    const [[mx, dx], [my, dy], fill] = [point.x, point.y, colourOf(index)];
    const bar = (across, up) =>
      svg("path", {
        d: pathOf([-1, 1].map((side) => [x.place(mx + side * across), y.place(my + side * up)])),
        stroke: fill,
        "stroke-width": 2,
        opacity: 0.55,
      });
    const marker = svg("circle", { cx: x.place(mx), cy: y.place(my), r: 5.5, fill }, tooltip(point.tip));
    return [dx > 0 && bar(dx, 0), dy > 0 && bar(0, dy), marker];
  });
  const key = legend(
    points.map((point) => point.name),
    PLOT.height,
  );
  return picture(`${ySpec.title} by ${xSpec.title}`, PLOT.width, key.bottom, drawn, markers, key.drawn);
}

/**
 * A strip per line, darker where its share `y` is higher. A point stands for the span since the one before it. Shares
 * that swing between none and all would hide each other as curves.
 */
function stripPlot(lines, xSpec, ySpec) {
  const shades = 10;
  const names = nameLines(
    lines.map((line) => line.name),
    PLOT.width * 0.4,
  );
  const left = Math.max(PLOT.left, 12 + widest(names.flat()));
  const mostLines = most([1, ...names.map((name) => name.length)]);
  const pitch = Math.max(Math.min(40, 230 / lines.length), mostLines * LINE_HEIGHT + 3);
  const bottom = PLOT.top + lines.length * pitch;
  const x = axis(xSpec, xSpec.include, left, PLOT.width - PLOT.right);
  const shadeOf = (shade) => ({ fill: colourOf(1), opacity: shade / shades });
  const strips = lines.map(({ name, points }, index) => {
    const top = PLOT.top + index * pitch;
    const spans = Array.from({ length: shades + 1 }, () => "");
    points.slice(1).forEach((point, i) => {
      const [from, to] = [points[i], point].map((end) => x.place(end.x).toFixed(2));
      const shade = Math.min(shades, Math.max(0, Math.ceil(point.y * shades)));
      spans[shade] += `M${from},${top + 2}H${to}v${pitch - 4}H${from}z`;
    });
    const firstLine = top + pitch / 2 + 4 - ((names[index].length - 1) * LINE_HEIGHT) / 2;
    const tip = (shade) => tooltip(`${name}: up to ${quantity(shade / shades, UNITS.share)}`);
    return [
      paragraph(left - 6, firstLine, names[index], { "text-anchor": "end" }),
      spans.map((d, shade) => shade > 0 && d && svg("path", { d, ...shadeOf(shade) }, tip(shade))),
    ];
  });
  const [keyLeft, keyTop] = [NARROW ? 4 : PLOT.left, bottom + PLOT.bottom];
  const key = [
    label(keyLeft, keyTop + 10, `${ySpec.title} (%)`),
    label(keyLeft, keyTop + 26, "0"),
    Array.from({ length: shades }, (_, i) =>
      svg("rect", { x: keyLeft + 12 + 10 * i, y: keyTop + 16, width: 10, height: 11, ...shadeOf(i + 1) }),
    ),
    label(keyLeft + 117, keyTop + 26, "100"),
  ];
  const explained = markKey(xSpec.marks, keyTop + 34);
  const parts = [horizontalAxis(x, bottom), strips, markLines(xSpec.marks, x, bottom), key, explained.drawn];
  return picture(`${ySpec.title} by ${xSpec.title}`, PLOT.width, explained.bottom, parts);
}

/** Counts in equal bins from 0 to 1. */
function histogram(counts, xSpec, ySpec) {
  const { x, y, drawn } = axes(xSpec, [1], ySpec, counts);
  const bars = counts.map((count, bin) => {
    const [from, to] = [bin / counts.length, (bin + 1) / counts.length];
    const height = count && Math.max(1.5, y.place(0) - y.place(count));
    return svg(
      "rect",
      {
        x: x.place(from) + 1,
        y: y.place(0) - height,
        width: x.place(to) - x.place(from) - 2,
        height,
        fill: colourOf(0),
      },
      tooltip(`${quantity(from, xSpec.units)} to ${quantity(to, xSpec.units)}: ${digits(count)}`),
    );
  });
  return picture(`${ySpec.title} by ${xSpec.title}`, PLOT.width, PLOT.height, drawn, bars);
}

/** A bar per row: `name`, the `parts` that are stacked, and optionally a `colour` and the `margin` of their sum. */
function barPlot(rows, xSpec, partNames = []) {
  const names = nameLines(
    rows.map((row) => row.name),
    PLOT.width * 0.45,
  );
  const left = 16 + widest(names.flat());
  const thickness = Math.min(34, Math.max(15, 240 / rows.length));
  const mostLines = most(names.map((lines) => lines.length));
  const pitch = Math.max(thickness, mostLines > 1 ? mostLines * LINE_HEIGHT + 8 : 0);
  const bottom = PLOT.top + rows.length * pitch;
  const x = axis(
    xSpec,
    rows.map((row) => sum(row.parts) + (row.margin ?? 0)),
    left,
    PLOT.width - PLOT.right,
  );
  const bars = rows.map((row, index) => {
    const middle = PLOT.top + (index + 0.5) * pitch;
    const total = sum(row.parts);
    const parts = row.parts.map((part, i) => {
      const start = sum(row.parts.slice(0, i));
      return svg(
        "rect",
        {
          x: x.place(start),
          y: middle - thickness * 0.35,
          width: x.place(start + part) - x.place(start),
          height: thickness * 0.7,
          fill: row.colour ?? colourOf(i),
        },
        tooltip(`${row.name}: ${quantity(part, xSpec.units, row.margin ?? null)} ${partNames[i] ?? ""}`),
      );
    });
    const ends = [x.place(total - row.margin), x.place(total + row.margin)];
    const whisker =
      row.margin && svg("path", { d: `M${ends[0]},${middle - 4}v8m0,-4H${ends[1]}m0,-4v8`, stroke: INK, fill: "none" });
    const gap = parts.length === 0 && label(left + 6, middle + 4, "no figure", { fill: FAINT });
    const firstLine = middle + 4 - ((names[index].length - 1) * LINE_HEIGHT) / 2;
    return [paragraph(left - 6, firstLine, names[index], { "text-anchor": "end" }), parts, whisker, gap];
  });
  const key = legend(partNames, bottom + PLOT.bottom);
  return picture(xSpec.title, PLOT.width, key.bottom, horizontalAxis(x, bottom), bars, key.drawn);
}
