// The arithmetic. Fitted curves arrive as tables on the nodes `test.theta`; only the sliders need a formula.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (one, other) => one.reduce((total, value, place) => total + value * other[place], 0);
const added = (one, other) => one.map((value, place) => value + other[place]);
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const logistic = (logit) => 1 / (1 + Math.exp(-logit));
const softplus = (logit) => Math.max(logit, 0) + Math.log1p(Math.exp(-Math.abs(logit)));
const evenly = (low, high, steps) => Array.from({ length: steps + 1 }, (_, at) => low + ((high - low) * at) / steps);

/** Base 64 of little-endian 32-bit floats, as an array. */
function unpacked(text) {
  const binary = atob(text);
  const bytes = new DataView(new ArrayBuffer(binary.length));
  for (let at = 0; at < binary.length; at++) bytes.setUint8(at, binary.charCodeAt(at));
  return Array.from({ length: binary.length / 4 }, (_, at) => bytes.getFloat32(4 * at, true));
}

function unpackedTest(data) {
  const items = data.items.map((item) => ({
    ...item,
    logChances: item.logChances.map(unpacked),
    information: unpacked(item.information),
  }));
  return { ...data, items };
}

/** The posterior of a pattern, which holds the place of one category for each item. */
function posterior(test, pattern) {
  const logs = test.theta.map(() => 0);
  test.items.forEach((item, place) => item.logChances[pattern[place]].forEach((log, node) => (logs[node] += log)));
  const top = greatest(logs.filter((_, node) => test.shares[node] > 0));
  const likelihood = logs.map((log) => Math.exp(Math.min(log - top, 700)));
  const masses = likelihood.map((height, node) => height * test.shares[node]);
  const mass = sum(masses);
  const theta = dot(masses, test.theta) / mass;
  const squares = test.theta.map((node) => (node - theta) ** 2);
  return {
    theta,
    se: Math.sqrt(dot(masses, squares) / mass),
    logChance: top + Math.log(mass),
    density: likelihood.map((height, node) => (height * test.density[node]) / mass),
  };
}

const totalOf = (test, pattern) => sum(test.items.map((item, place) => item.points[pattern[place]]));
const weightedScore = (test, pattern) => sum(test.items.map((item, place) => item.weights[pattern[place]]));

/** `ways[j][t]` counts the patterns of the items from j on whose total is t. */
function patternCounts(items) {
  const ways = [[1]];
  for (const { points } of [...items].reverse()) {
    const counts = Array(ways[0].length + greatest(points)).fill(0);
    for (const score of points) ways[0].forEach((count, total) => (counts[total + score] += count));
    ways.unshift(counts);
  }
  return ways;
}

function patternsTotalling(items, ways, total, place = 0) {
  if (place === items.length) return [[]];
  return items[place].points.flatMap((score, category) =>
    ways[place + 1][total - score]
      ? patternsTotalling(items, ways, total - score, place + 1).map((rest) => [category, ...rest])
      : [],
  );
}

/** Marginal reliability: the population's mean of I / (I + 1), with information measured per SD. */
function reliability(test, information) {
  const signals = information.map((height) => height * test.sd ** 2);
  return dot(test.shares, signals.map((signal) => signal / (signal + 1)));
}

const chance = ({ a, b, c, u }, theta) => c + (u - c) * logistic(a * (theta - b));

function informationOf({ a, b, c, u }, theta) {
  const [above, below] = [logistic(a * (theta - b)), logistic(a * (b - theta))];
  const variance = (c + (u - c) * above) * (1 - u + (u - c) * below);
  return variance > 0 ? (a * (u - c) * above * below) ** 2 / variance : 0;
}

/**
 * The 2PL curve that an endless sample from a normal population would give for this item: a logistic
 * regression on its true chances, by Newton's method with step halving. `gap` is the root mean square distance.
 */
function closestTwoParameter(item, { mean, sd }) {
  const z = evenly(-8, 8, 800);
  const heights = z.map((node) => Math.exp(-(node ** 2) / 2));
  const mass = sum(heights);
  const average = (term) => heights.reduce((total, height, at) => total + height * term(z[at], at), 0) / mass;
  const truth = z.map((node) => chance(item, mean + sd * node));
  const withLine = (a, b) => {
    const errors = z.map((node, at) => logistic(a * (mean + sd * node - b)) - truth[at]);
    return { a, b, c: 0, u: 1, gap: Math.sqrt(average((_, at) => errors[at] ** 2)) };
  };
  if (item.c === 0 && item.u === 1) return withLine(item.a, item.b);

  const loss = ([slope, height]) =>
    average((node, at) => softplus(slope * node + height) - truth[at] * (slope * node + height));
  let line = [0, 0];
  for (let round = 0; round < 100; round++) {
    // The gradient and the information, by the power of the node that each sum carries.
    let [g0, g1, h0, h1, h2] = [0, 0, 0, 0, 0];
    for (let at = 0; at < z.length; at++) {
      const fitted = logistic(line[0] * z[at] + line[1]);
      const error = heights[at] * (truth[at] - fitted);
      const weight = heights[at] * fitted * (1 - fitted);
      g0 += error;
      g1 += error * z[at];
      h0 += weight;
      h1 += weight * z[at];
      h2 += weight * z[at] * z[at];
    }
    let step = [h0 * g1 - h1 * g0, h2 * g0 - h1 * g1].map((part) => part / (h0 * h2 - h1 * h1));
    if (!(Math.hypot(...step) > 1e-10 && step.every(Number.isFinite))) break;
    const before = loss(line);
    while (loss(added(line, step)) > before + 1e-13) step = step.map((part) => part / 2);
    line = added(line, step);
  }
  const a = line[0] / sd;
  // A level curve has no location: any slope too small to see draws it.
  const slope = Math.abs(a) < 1e-9 ? 1e-9 : a;
  return withLine(slope, mean - line[1] / slope);
}
