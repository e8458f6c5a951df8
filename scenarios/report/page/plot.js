// Plots as SVG. They are styled by attributes, so that a saved one looks the same outside the page.

const PLOT = { width: 580, height: 300, left: 62, right: 22, top: 12, bottom: 46 };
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

function picture(description, width, height, ...children) {
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      role: "img",
      "aria-label": description,
      "font-family": "Helvetica, Arial, sans-serif",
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
 * `ceiling` is drawn at the end.
 */
function axis({ title, units = UNITS.plain, log = false, whole = false, ceiling = Infinity }, values, from, to) {
  const high = Math.min(ceiling, Math.max(most(values), 0)) || 1;
  const low = least(values.filter((value) => value > 0));
  const logarithmic = log && high / low > 8;
  const ticks = logarithmic ? logTicks(low, high) : linearTicks(high, whole);
  const scale = logarithmic ? Math.log : (value) => value;
  const [first, last] = [ticks[0], ticks.at(-1)];
  const [size, name] = unitFor(high, units);
  return {
    ticks,
    title: logarithmic ? `${title} (log scale)` : name ? `${title} (${name})` : title,
    text: (tick) => (logarithmic ? quantity(tick, units) : digits(tick / size)),
    place: (value) =>
      from +
      ((to - from) * (scale(Math.min(last, Math.max(first, value))) - scale(first))) / (scale(last) - scale(first)),
  };
}

function horizontalAxis(x, bottom) {
  const middle = (x.place(x.ticks[0]) + x.place(x.ticks.at(-1))) / 2;
  return [
    x.ticks.map((tick) => [
      svg("path", {
        d: pathOf([
          [x.place(tick), PLOT.top],
          [x.place(tick), bottom],
        ]),
        stroke: GRID,
      }),
      label(x.place(tick), bottom + 16, x.text(tick), { "text-anchor": "middle", fill: FAINT }),
    ]),
    label(middle, bottom + 36, x.title, { "text-anchor": "middle" }),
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

/** Rows of names, each beside a stroke in its colour, from `top` down. */
function legend(names, top, width = PLOT.width, left = PLOT.left) {
  let [x, y] = [left, top + 8];
  const drawn = names.map((name, index) => {
    const text = shortened(name, 70);
    const length = 42 + 6.4 * text.length;
    if (x > left && x + length > width) [x, y] = [left, y + 17];
    x += length;
    return [
      svg("path", {
        d: pathOf([
          [x - length, y],
          [x - length + 20, y],
        ]),
        stroke: colourOf(index),
        "stroke-width": 3,
        "stroke-dasharray": dashOf(index),
      }),
      label(x - length + 25, y + 4, text),
    ];
  });
  return { drawn, bottom: names.length ? y + 12 : top };
}

/** `lines` have a `name` and `points`: x, y, and the margin `dy`. With a `tip` a point is a marker, and its margin a bar. */
function linePlot(lines, xSpec, ySpec) {
  const points = lines.flatMap((line) => line.points);
  const { x, y, drawn } = axes(xSpec, [...points.map((p) => p.x), ...(xSpec.include ?? [])], ySpec, [
    ...points.map((p) => p.y + (p.dy ?? 0)),
    ...points.map((p) => p.y),
    ...(ySpec.include ?? []),
  ]);
  const at = (p, side = 0) => [x.place(p.x), y.place(p.y + side * (p.dy ?? 0))];
  const curves = lines.map(({ name, points: own }, index) => {
    const colour = colourOf(index);
    const band = () => pathOf([...own.map((p) => at(p, -1)), ...own.map((p) => at(p, 1)).reverse()]);
    return (
      own.length > 0 && [
        own.some((p) => p.dy && !p.tip) && svg("path", { d: band(), fill: colour, opacity: 0.18 }),
        own.map(
          (p) =>
            p.dy &&
            p.tip &&
            svg("path", { d: pathOf([at(p, -1), at(p, 1)]), stroke: colour, "stroke-width": 3, opacity: 0.4 }),
        ),
        svg(
          "path",
          {
            d: pathOf(own.map((p) => at(p))),
            fill: "none",
            stroke: colour,
            "stroke-width": own.length > 150 ? 1.3 : 2,
            "stroke-linejoin": "round",
            "stroke-dasharray": dashOf(index),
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
  const key = legend(lines.some((line) => line.name) ? lines.map((line) => line.name) : [], PLOT.height);
  return picture(`${ySpec.title} by ${xSpec.title}`, PLOT.width, key.bottom, drawn, curves, key.drawn);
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
  const names = rows.map((row) => shortened(row.name, 40));
  const left = 16 + 6.4 * most(names.map((name) => name.length));
  const pitch = Math.min(34, Math.max(15, 240 / rows.length));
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
          y: middle - pitch * 0.35,
          width: x.place(start + part) - x.place(start),
          height: pitch * 0.7,
          fill: row.colour ?? colourOf(i),
        },
        tooltip(`${row.name}: ${quantity(part, xSpec.units, row.margin ?? null)} ${partNames[i] ?? ""}`),
      );
    });
    const ends = [x.place(total - row.margin), x.place(total + row.margin)];
    const whisker =
      row.margin && svg("path", { d: `M${ends[0]},${middle - 4}v8m0,-4H${ends[1]}m0,-4v8`, stroke: INK, fill: "none" });
    const gap = parts.length === 0 && label(left + 6, middle + 4, "no figure", { fill: FAINT });
    return [label(left - 6, middle + 4, names[index], { "text-anchor": "end" }), parts, whisker, gap];
  });
  const key = legend(partNames, bottom + PLOT.bottom, PLOT.width, left);
  return picture(xSpec.title, PLOT.width, key.bottom, horizontalAxis(x, bottom), bars, key.drawn);
}
