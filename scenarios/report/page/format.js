// Numbers as text, and elements. A user's names reach the page only as text nodes.

const UNITS = {
  time: [
    [1e-3, "ps"],
    [1, "ns"],
    [1e3, "µs"],
    [1e6, "ms"],
    [1e9, "s"],
  ],
  bytes: [
    [1, "B"],
    [1e3, "KB"],
    [1e6, "MB"],
    [1e9, "GB"],
    [1e12, "TB"],
  ],
  rate: [
    [1, "bps"],
    [1e3, "Kbps"],
    [1e6, "Mbps"],
    [1e9, "Gbps"],
    [1e12, "Tbps"],
  ],
  count: [
    [1, ""],
    [1e3, "thousands"],
  ],
  share: [[0.01, "%"]],
  plain: [[1, ""]],
};

/** The divisor and name of the unit that suits `value`. */
function unitFor(value, units) {
  return units.findLast(([size]) => size <= (Math.abs(value) || 1) * 1.0005) ?? units[0];
}

function digits(value, significant = 3) {
  if (Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en-US");
  return String(Number(value.toPrecision(significant)));
}

/** With all its digits, for a time that has to be told from others close by. */
const exactly = (value) => String(Number(value.toPrecision(12)));

function withUnit(text, name) {
  return name === "" || name === "%" ? text + name : `${text} ${name}`;
}

function quantity(value, units = UNITS.plain, margin = null) {
  if (value === null || value === undefined) return "–";
  const [size, name] = unitFor(value, units);
  return withUnit(digits(value / size) + (margin === null ? "" : ` ± ${digits(margin / size, 2)}`), name);
}

function instant(ns) {
  const [size, name] = unitFor(ns, UNITS.time);
  return withUnit(exactly(ns / size), name);
}

const estimated = ([mean, margin], units) => quantity(mean, units, margin);
const counted = (count, noun) => `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text;
const directionName = (port) => `${port.link ? `${port.link}: ` : ""}${port.from} → ${port.to}`;
const sum = (values) => values.reduce((a, b) => a + b, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

/** Names of at most about `room` characters that still differ: what all have in common goes first, else each gets a number. */
function distinctlyShortened(names, room) {
  if (names.every((name) => name.length <= room)) return names;
  const shared = (at) => {
    let length = 0;
    while (names.every((name) => length < name.length && at(name, length) === at(names[0], length))) ++length;
    return length;
  };
  const context = 12;
  const start = Math.max(0, shared((name, i) => name[i]) - context);
  const end = Math.max(0, shared((name, i) => name.at(-1 - i)) - context);
  const cores = names.map((name) => `${start ? "…" : ""}${name.slice(start, name.length - end)}${end ? "…" : ""}`);
  const short = (new Set(cores).size > 1 ? cores : names).map((name) => shortened(name, room));
  return new Set(short).size === short.length ? short : short.map((name, index) => `${index + 1}: ${name}`);
}

/** Lines of at most `room` characters, broken after a space where there is one near the end. */
function wrapped(text, room) {
  if (text.length <= room) return [text];
  const space = text.lastIndexOf(" ", room - 1) + 1;
  const end = space > room / 2 ? space : room;
  return [text.slice(0, end), ...wrapped(text.slice(end), room)];
}

/** Children may be nested in lists, and those that are false or missing are left out. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (...text) => html("p", { class: "note" }, text);

function section(title, ...cards) {
  const content = html("div", { class: "cards" }, cards);
  return content.hasChildNodes() && html("section", {}, html("h2", {}, title), content);
}

/** `columns` are pairs of a heading and a function from a row to its text. */
function tableCard(title, columns, rows, { wide = false, remark = "" } = {}) {
  const head = html(
    "tr",
    {},
    columns.map(([heading]) => html("th", {}, heading)),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      columns.map(([, text]) => html("td", {}, text(row))),
    ),
  );
  return html(
    "div",
    { class: wide ? "card wide" : "card" },
    html("header", {}, html("h3", {}, title)),
    html("div", { class: "scrolls" }, html("table", {}, head, body)),
    remark && note(remark),
  );
}

/** After Back, a browser would restore a control's state without telling the page, which starts anew. */
const NOT_RESTORED = { autocomplete: "off" };

function chooser(label, choices, onChange) {
  const select = html(
    "select",
    { "aria-label": label, ...NOT_RESTORED },
    choices.map((choice) => html("option", {}, choice)),
  );
  select.addEventListener("change", () => onChange(select.selectedIndex));
  return select;
}

function saveSvg(picture, title) {
  // A name may have control characters, which XML forbids.
  const text = new XMLSerializer().serializeToString(picture).replace(/[\0-\x08\v\f\x0e-\x1f]/g, " ");
  const file = new Blob([text], { type: "image/svg+xml" });
  const link = html("a", {
    href: URL.createObjectURL(file),
    download: `${title.toLowerCase().replace(/\W+/g, "-")}.svg`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/**
 * `draw` gets the index of the reader's choice among `choices`, and returns an SVG element. The card draws again on
 * the event "redraw".
 */
function plotCard(title, draw, { choices = [], wide = false, remark = "" } = {}) {
  let chosen = 0;
  const frame = html("div", {}, draw(chosen));
  // A finger cannot point without pressing, so a press shows the tooltip too.
  const readout = html("p", { class: "readout", "aria-live": "polite" });
  frame.addEventListener("click", ({ target }) => {
    readout.textContent = target.querySelector(":scope > title")?.textContent ?? "";
  });
  const redraw = (index) => {
    chosen = index;
    frame.replaceChildren(draw(chosen));
    readout.textContent = "";
  };
  const save = html("button", {}, "Save SVG");
  save.addEventListener("click", () => saveSvg(frame.firstChild, title));
  const card = html(
    "figure",
    { class: wide ? "card wide" : "card" },
    html("header", {}, html("h3", {}, title), choices.length > 1 && chooser(title, choices, redraw), save),
    frame,
    readout,
    remark && note(remark),
  );
  card.addEventListener("redraw", () => redraw(chosen));
  return card;
}
