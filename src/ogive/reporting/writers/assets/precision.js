// The test's information and standard errors, with and without the unticked items.

function startPrecision(test) {
  const boxes = test.items.map(() => html("input", { type: "checkbox", checked: "" }));
  const informationFrom = (items) => items.map((item) => item.information).reduce(added, test.otherInformation);
  const whole = informationFrom(test.items);
  const [low, high] = test.drawn;
  const levels = evenly(low, high, 8).slice(1, -1);
  const nodes = levels.map((level) => test.theta.findIndex((theta) => theta >= level - 1e-9));
  const errors = (information) => nodes.map((node) => figure(information[node] ** -0.5));

  const update = () => {
    const items = test.items.filter((_, place) => boxes[place].checked);
    const kept = informationFrom(items);
    const lost = 1 - dot(test.shares, kept) / dot(test.shares, whole);
    describe(byId("precision-numbers"), {
      items: ["Items", figure(test.calibrated - test.items.length + items.length, 0), ` of ${written(test.calibrated, 0)}`],
      reliability: ["Marginal reliability", bounded(reliability(test, kept), 3)],
      whole: ["With every item", bounded(reliability(test, whole), 3)],
      lost: ["Average information lost", figure(100 * lost, 1), "%"],
    });
    const headers = [[italic("SE"), " at θ ="], ...levels.map((level) => figure(level, level % 1 ? 1 : 0))];
    const rows = [["Every item", ...errors(whole)], ["Items kept", ...errors(kept)]];
    byId("precision-table").replaceChildren(numberTable(headers, rows));
    drawChart(byId("precision-chart"), {
      theta: test.theta,
      range: test.drawn,
      lines: [
        { name: "Where people are", style: "ground", y: test.density },
        { name: "Every item", style: "faint", y: whole },
        { name: "Items kept", style: "c0", y: kept },
      ],
      axis: "Information",
      label: "The test's information with every item and with the items kept",
    });
  };
  const setAll = (checked) => () => {
    for (const box of boxes) box.checked = checked;
    update();
  };
  byId("precision-items").append(...test.items.map((item, place) => itemChoice(item, boxes[place])));
  byId("precision-items").addEventListener("change", update);
  byId("precision-presets").append(button("Tick all", setAll(true)), button("Untick all", setAll(false)));
  update();
}
