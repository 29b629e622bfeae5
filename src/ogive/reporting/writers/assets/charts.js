// Line charts in SVG, drawn at the width they are shown at so that their text keeps its size.

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const MARGIN = { left: 52, right: 10, top: 8, bottom: 36 };
const COLOURS = 7;
const redraws = new WeakMap();
const resizes = new ResizeObserver((changes) => {
  // In the next frame, since drawing changes the size that is being observed.
  requestAnimationFrame(() => changes.forEach(({ target }) => redraws.get(target)()));
});

/** The style of the nth of many lines. Past the last colour they come round again, dashed. */
const nthStyle = (place) => `c${place % COLOURS}${place >= COLOURS ? " dashed" : ""}`;

/** About `count` round values that cover `low` to `high`, and the decimals that they need. */
function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= (high - low) / count - 1e-12);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  return { values: evenly(first * step, last * step, last - first), digits };
}

/**
 * `lines` are `{name, style, y}` over `theta`; the style "area" fills one and "ground" squashes one into the
 * background. `points` are `{style, x, y, low, high, expected}`, `marks` are `{x, name, odd}` triangles along the top,
 * and `rug` ticks values along it. The vertical axis reaches `top`, or else the highest line.
 */
function drawChart(host, chart) {
  let drawnAt;
  const draw = () => {
    const width = host.clientWidth || 420;
    if (width === drawnAt) return;
    drawnAt = width;
    const keys = chart.lines.filter((line) => line.name).map(legendKey);
    host.replaceChildren(plot(chart, width), html("div", { class: "legend" }, keys));
  };
  redraws.set(host, draw);
  resizes.observe(host);
  draw();
}

function legendKey({ name, style }) {
  const shape = /area|ground/.test(style) ? "M0 1H22V9H0Z" : "M0 5H22";
  const sample = svg("svg", { viewBox: "0 0 22 10", "aria-hidden": true }, svg("path", { class: style, d: shape }));
  return html("span", {}, sample, name);
}

function plot({ theta, range, lines, points = [], marks = [], rug = [], top, axis, label, height = 240 }, width) {
  const inside = (values) => values.filter((_, at) => theta[at] >= range[0] && theta[at] <= range[1]);
  const measured = lines.filter((line) => line.style !== "ground");
  const up = ticks(0, top ?? Math.max(0.01, ...measured.map((line) => greatest(inside(line.y)))), 5);
  const across = ticks(...range, width < 380 ? 5 : 9);
  const [ceiling, floor, right] = [up.values.at(-1), height - MARGIN.bottom, width - MARGIN.right];
  const x = (value) => (MARGIN.left + ((value - range[0]) / (range[1] - range[0])) * (right - MARGIN.left)).toFixed(1);
  const y = (value) => (floor - (value / ceiling) * (floor - MARGIN.top)).toFixed(1);
  const shown = (value) => value >= range[0] - 1e-9 && value <= range[1] + 1e-9;
  const text = (content, left, down, more = {}) => svg("text", { x: left, y: down, ...more }, content);

  const curve = ({ style, y: values }) => {
    const [nodes, heights] = [inside(theta), inside(values)];
    const scale = style === "ground" ? (0.3 * ceiling) / (greatest(heights) || 1) : 1;
    const path = nodes.map((node, at) => `${x(node)} ${y(scale * heights[at])}`).join("L");
    const closed = `M${x(nodes[0])} ${floor}L${path}V${floor}Z`;
    return svg("path", { class: style, d: /area|ground/.test(style) ? closed : `M${path}` });
  };
  const point = (each) => [
    svg("path", { class: `${each.style} whisker`, d: `M${x(each.x)} ${y(each.low)}V${y(each.high)}` }),
    svg("path", { class: `${each.style} dash`, d: `M${x(each.x) - 5} ${y(each.expected)}h10` }),
    svg("circle", { class: each.style, cx: x(each.x), cy: y(each.y), r: 3.2 }),
  ];
  const mark = (each) => [
    svg("path", { class: `${each.odd ? "c1" : "c3"} mark`, d: `M${x(each.x)} ${MARGIN.top + 7}l4 -7h-8Z` }),
    text(each.name, x(each.x), MARGIN.top + 19),
  ];
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    up.values.flatMap((value) => [
      svg("path", { class: value ? "grid" : "axis", d: `M${MARGIN.left} ${y(value)}H${right}` }),
      text(written(value, up.digits), MARGIN.left - 6, y(value), { class: "level" }),
    ]),
    across.values.filter(shown).map((value) => text(written(value, across.digits), x(value), floor + 15)),
    text("Trait (θ)", (MARGIN.left + right) / 2, height - 4),
    text(axis, -(floor + MARGIN.top) / 2, 10, { transform: "rotate(-90)" }),
    lines.map(curve),
    points.filter((each) => shown(each.x)).flatMap(point),
    marks.filter((each) => shown(each.x)).flatMap(mark),
    svg("path", { class: "c1 whisker", d: rug.filter(shown).map((value) => `M${x(value)} ${floor}v-10`).join("") }),
  );
}
