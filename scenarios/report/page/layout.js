// Where to draw a graph's nodes. Each layout gives a point per node, in any unit, or nothing if it does not suit.

function neighboursOf(nodes, links) {
  const neighbours = nodes.map(() => []);
  for (const { a, b } of links) {
    neighbours[a].push(b);
    neighbours[b].push(a);
  }
  return neighbours;
}

/** The hops from the nearest of `sources` to each node; -1 where there is no path. */
function hopsFrom(sources, neighbours) {
  const hops = new Int16Array(neighbours.length).fill(-1);
  const queue = [...sources];
  for (const source of sources) hops[source] = 0;
  for (const node of queue) {
    for (const next of neighbours[node]) {
      if (hops[next] >= 0) continue;
      hops[next] = hops[node] + 1;
      queue.push(next);
    }
  }
  return hops;
}

const indicesWhere = (items, test) => [...items.keys()].filter((index) => test(items[index]));

/** As on a map. A node without a place goes beside its neighbours. */
function mapLayout(nodes, neighbours) {
  const placed = indicesWhere(nodes, (node) => node.latitude !== undefined);
  if (placed.length < nodes.length * 0.6) return null;
  const latitudes = placed.map((index) => nodes[index].latitude);
  const narrowing = Math.cos(((least(latitudes) + most(latitudes)) * Math.PI) / 360);
  const points = nodes.map((node) =>
    node.latitude === undefined ? null : [node.longitude * narrowing, -node.latitude],
  );
  const span = most([0, 1].map((d) => most(placed.map((i) => points[i][d])) - least(placed.map((i) => points[i][d]))));
  if (span === 0) return null;
  const hops = hopsFrom(placed, neighbours);
  const order = (index) => (hops[index] < 0 ? nodes.length : hops[index]);
  for (const index of indicesWhere(points, (point) => !point).sort((a, b) => order(a) - order(b))) {
    const known = neighbours[index].filter((next) => points[next]);
    const around = known.length ? known : placed;
    const centre = (d) => sum(around.map((next) => points[next][d])) / around.length;
    points[index] = [centre(0) + span * 0.04 * Math.cos(index * 2.4), centre(1) + span * 0.04 * Math.sin(index * 2.4)];
  }
  return { points, keepsShape: true };
}

/** In tiers above the hosts, for a fabric whose links all join neighbouring tiers. Of the busiest links, nodes stay where they are in the whole. */
function tierLayout(nodes, links, neighbours, part) {
  if (nodes.some((node) => node.tier < 0) || links.some(({ a, b }) => nodes[a].tier === nodes[b].tier)) return null;
  const points = nodes.map((node) => [node.along, -node.tier]);
  const lowest = part === "without-leaves" ? 1 : 0;
  const tiers =
    part === "busiest" ? [] : [...new Set(nodes.map((node) => node.tier))].filter((tier) => tier >= lowest).sort();
  for (const tier of tiers) {
    const members = indicesWhere(nodes, (node) => node.tier === tier);
    const side = tier === tiers[0] ? tier + 1 : tier - 1;
    const key = (index) =>
      least(neighbours[index].filter((next) => nodes[next].tier === side).map((next) => points[next][0]));
    members.sort((a, b) => key(a) - key(b) || a - b);
    members.forEach((index, position) => (points[index][0] = (position + 0.5) / members.length));
  }
  // The few hosts that are drawn fan out below their switches.
  for (const host of indicesWhere(nodes, (node) => node.tier < lowest)) {
    const above = neighbours[host][0];
    const siblings = neighbours[above].filter((next) => nodes[next].tier < lowest);
    points[host][0] = points[above][0] + 0.006 * (siblings.indexOf(host) - (siblings.length - 1) / 2);
  }
  return { points, keepsShape: false };
}

/** Turns the points so that they spread most from left to right. */
function laidFlat(xs, ys) {
  const [cx, cy] = [sum(xs) / xs.length, sum(ys) / ys.length];
  const cross = sum(xs.map((x, i) => (x - cx) * (ys[i] - cy)));
  const angle = Math.atan2(2 * cross, sum(xs.map((x, i) => (x - cx) ** 2 - (ys[i] - cy) ** 2))) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const sign = (xs[0] - cx) * cos + (ys[0] - cy) * sin > 0 ? -1 : 1;
  return xs.map((x, i) => [sign * (x * cos + ys[i] * sin), ys[i] * cos - x * sin]);
}

/** Makes distances in the plane resemble those in hops, by moving pairs of nodes in ever smaller steps. */
function distanceLayout(neighbours) {
  const count = neighbours.length;
  const hops = neighbours.map((_, node) => hopsFrom([node], neighbours));
  const apart = most(hops.map(most)) + 1;
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const [xs, ys] = [neighbours.map(random), neighbours.map(random)];
  const rounds = count > 400 ? 12 : 40;
  for (let round = 0; round < rounds; ++round) {
    const step = apart ** 2 * (0.05 / apart ** 2) ** (round / (rounds - 1));
    for (let pair = Math.max(500, count * count); pair > 0; --pair) {
      const [a, b] = [Math.floor(random() * count), Math.floor(random() * count)];
      if (a === b) continue;
      const wanted = hops[a][b] < 0 ? apart : hops[a][b];
      const [dx, dy] = [xs[a] - xs[b], ys[a] - ys[b]];
      const move = (Math.min(1, step / wanted ** 2) * (1 - wanted / (Math.sqrt(dx * dx + dy * dy) || 1))) / 2;
      xs[a] -= move * dx;
      ys[a] -= move * dy;
      xs[b] += move * dx;
      ys[b] += move * dy;
    }
  }
  return { points: laidFlat(xs, ys), keepsShape: true };
}

/** A point per node within a box whose corners are [left, top] and [right, bottom]. */
function layOut(nodes, links, part, from, to) {
  const neighbours = neighboursOf(nodes, links);
  const { points, keepsShape } =
    mapLayout(nodes, neighbours) ?? tierLayout(nodes, links, neighbours, part) ?? distanceLayout(neighbours);
  const ranges = [0, 1].map((d) => [least(points.map((point) => point[d])), most(points.map((point) => point[d]))]);
  const fits = ranges.map(([low, high], d) => (to[d] - from[d]) / (high - low || 1e-9));
  // Some stretching makes better use of a wide frame, and leaves a shape recognisable.
  const scales = keepsShape ? [Math.min(fits[0], 1.5 * fits[1]), least(fits)] : fits;
  return points.map((point) =>
    point.map((value, d) => (from[d] + to[d]) / 2 + (value - sum(ranges[d]) / 2) * scales[d]),
  );
}
