// An item's curve under sliders, beside the 2PL that is closest to it over a movable population.

const STEP = 0.01;

function slider(key, label, [low, high], onmove) {
  const oninput = () => onmove(key, input.valueAsNumber);
  const input = html("input", { type: "range", id: `slider-${key}`, step: STEP, oninput });
  const shown = html("span", { "aria-hidden": true });
  return {
    element: html("label", {}, html("span", {}, label), shown, input),
    /** Widens the slider to hold an unusual estimate. */
    hold(value) {
      input.min = value < low ? Math.floor(value) : low;
      input.max = value > high ? Math.ceil(value) : high;
    },
    show(value) {
      input.value = value;
      shown.replaceChildren(figure(value));
    },
  };
}

/** Where the sliders can start. A curve that they cannot give comes with its own tables, as `fitted`. */
function startingPoints(test) {
  return test.items.flatMap((item) =>
    item.starts.map(({ name, note, fitted, ...values }) => ({
      item,
      note,
      fitted,
      name: name ? `${item.name}, ${name}` : item.name,
      values: { ...values, mean: test.mean, sd: test.sd },
    })),
  );
}

function drawSliders(test, state, start) {
  const theta = evenly(...test.drawn, test.drawnSteps);
  const closest = closestTwoParameter(state, state);
  const people = theta.map((node) => Math.exp(-(((node - state.mean) / state.sd) ** 2) / 2));
  const lines = (height, table) => [
    { name: "Fitted", style: "faint", y: table ? unpacked(table) : theta.map((node) => height(start.values, node)) },
    { name: "Sliders", style: "c0", y: theta.map((node) => height(state, node)) },
    { name: "Closest 2PL", style: "c1 dashed", y: theta.map((node) => height(closest, node)) },
  ];
  const frame = { theta, range: test.drawn };
  drawChart(byId("slider-curve"), {
    ...frame,
    lines: [{ name: "People", style: "ground", y: people }, ...lines(chance, start.fitted?.chance)],
    top: 1,
    axis: "Probability",
    label: "The item's curve and the closest 2PL curve",
    height: 270,
  });
  drawChart(byId("slider-information"), {
    ...frame,
    lines: lines(informationOf, start.fitted?.information).map((line) => ({ ...line, name: "" })),
    axis: "Information",
    label: "The information of the item and of the closest 2PL curve",
    height: 170,
  });
  const location = Math.abs(closest.a) < 1e-6 ? NaN : closest.b;
  describe(byId("slider-numbers"), {
    chance: ["Probability at the mean", bounded(chance(state, state.mean))],
    information: ["Information at the mean", figure(informationOf(state, state.mean))],
    a: [["Closest 2PL’s ", italic("a")], figure(closest.a)],
    b: [["Closest 2PL’s ", italic("b")], figure(location)],
    gap: ["RMS gap between curves", bounded(closest.gap, 3)],
  });
}

/** Returns a function that starts the sliders from an item. */
function startSliders(test) {
  const starts = startingPoints(test);
  const menu = byId("start-item");
  let state;
  const update = () => {
    for (const [key, each] of Object.entries(sliders)) each.show(state[key]);
    drawSliders(test, state, starts[menu.selectedIndex]);
  };
  const move = (key, value) => {
    state[key] = value;
    if (key === "sd") state.sd = Math.max(value, STEP);
    if (key === "c") state.c = Math.min(value, state.u - STEP);
    if (key === "u") state.u = Math.max(value, state.c + STEP);
    update();
  };
  const sliders = Object.fromEntries(
    [
      ["a", ["Slope ", italic("a")], [-1, 4]],
      ["b", ["Location ", italic("b")], test.drawn.map(Math.round)],
      ["c", ["Floor ", italic("c")], [0, 1]],
      ["u", ["Ceiling ", italic("u")], [0, 1]],
      ["mean", "People’s mean", test.drawn.map(Math.round)],
      ["sd", ["People’s ", italic("SD")], [0.2, 3]],
    ].map(([key, label, range]) => [key, slider(key, label, range, move)]),
  );
  const reset = () => {
    const { item, note, values } = starts[menu.selectedIndex];
    state = { ...values };
    for (const [key, each] of Object.entries(sliders)) each.hold(state[key]);
    byId("start-note").textContent = [
      note,
      item.status && `Status: ${item.status}.`,
      !item.located && "This item is so flat that its fitted location says nothing about it.",
    ].filter(Boolean).join(" ");
    update();
  };
  menu.append(...starts.map(({ name }) => html("option", {}, name)));
  menu.addEventListener("change", reset);
  byId("start-again").addEventListener("click", reset);
  byId("slider-controls").append(...Object.values(sliders).map((each) => each.element));
  const startFromCentral = (wanted) => {
    const distances = starts.map(({ item, values }) => (wanted(item) ? Math.abs(values.b - test.mean) : Infinity));
    menu.selectedIndex = distances.indexOf(Math.min(...distances));
    reset();
  };
  startFromCentral((item) => item.located && !item.status);
  return (picked) => startFromCentral((item) => item === picked);
}
