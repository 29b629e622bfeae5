// One pattern of answers: its posterior and scores, and the other patterns with its total.

const MOST_SCORED = 2000;
const MOST_LISTED = 70;

function answerControl(item) {
  if (item.ordered && item.scores.length === 2) return html("input", { type: "checkbox" });
  const option = (label, category) => {
    const score = item.points[category];
    const plain = !item.ordered || [`${score}`, `score ${score}`].includes(label);
    return html("option", {}, plain ? optionName(item, category) : `${label} (scores ${score})`);
  };
  return html("select", {}, item.labels.map(option));
}

/** Each item's likeliest answer at the trait's mean. */
function typicalPattern(test) {
  const node = test.theta.findIndex((theta) => theta >= test.mean - 1e-9);
  return test.items.map((item) => {
    const logs = item.logChances.map((table) => table[node]);
    return logs.indexOf(greatest(logs));
  });
}

/** Scores and lists the patterns with this one's total, and returns their scores. */
function showSameTotal(test, pattern, ways, adopt) {
  const total = totalOf(test, pattern);
  const count = ways[0][total];
  const [sentence, host] = [byId("pattern-others"), byId("pattern-table")];
  host.hidden = !test.summable || count === 1 || count > MOST_SCORED;
  if (host.hidden) {
    host.replaceChildren();
    const many = count > 1e9 ? "Over a billion patterns" : counted(count, "pattern");
    if (!test.summable) sentence.textContent = "These options have no order and no key, so they have no total.";
    else if (count === 1) sentence.textContent = "No other pattern has this total.";
    else sentence.textContent = `${many} have this total, which is too many to list.`;
    return [];
  }
  const scored = patternsTotalling(test.items, ways, total).map((each) => {
    const { theta, se, logChance } = posterior(test, each);
    return { each, theta, se, logChance, own: each.every((category, place) => category === pattern[place]) };
  });
  scored.sort((one, other) => other.own - one.own || other.logChance - one.logChance);
  const top = greatest(scored.map(({ logChance }) => logChance));
  const mass = sum(scored.map(({ logChance }) => Math.exp(logChance - top)));
  const scores = scored.map(({ theta }) => theta);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  sentence.replaceChildren(
    `${counted(count, "pattern")} have a total of ${total}. `,
    ...(high - low < 1e-5
      ? ["All get the same score, ", figure(low)]
      : ["Their scores, marked under the posterior, run from ", figure(low), " to ", figure(high)]),
    count > MOST_LISTED ? ". The table has this one and the likeliest others" : ". The table has this one first",
    `, as ${test.items.every((item) => item.ordered) ? "item scores" : "answers"} in order. Pick one to see its posterior.`,
  );

  const signs = test.items.map((item) => (item.ordered ? item.scores.map(String) : item.labels));
  const joint = signs.flat().some((sign) => sign.length > 1) ? " " : "";
  const row = ({ each, theta, se, logChance, own }) => [
    button(each.map((category, place) => signs[place][category]).join(joint), () => adopt(each), {
      class: "pick digits",
      "aria-pressed": own,
    }),
    figure(theta),
    figure(se),
    figure(weightedScore(test, each)),
    probability(Math.exp(logChance - top) / mass),
  ];
  const headers = ["Pattern", "Score", italic("SE"), "Weighted score", "Chance, given the total"];
  host.replaceChildren(numberTable(headers, scored.slice(0, MOST_LISTED).map(row)));
  host.scrollTop = 0;
  startSorting(host.firstChild);
  return scores;
}

function startPattern(test) {
  const controls = test.items.map(answerControl);
  const ways = patternCounts(test.items);
  const update = () => {
    const pattern = controls.map((each) => (each.type === "checkbox" ? Number(each.checked) : each.selectedIndex));
    const { theta, se, density } = posterior(test, pattern);
    describe(byId("pattern-numbers"), {
      theta: ["Score (EAP)", figure(theta)],
      se: ["Standard error", figure(se)],
      ...(test.summable && { total: ["Total", figure(totalOf(test, pattern), 0), ` of ${ways[0].length - 1}`] }),
      weighted: ["Weighted score", figure(weightedScore(test, pattern))],
    });
    drawChart(byId("pattern-chart"), {
      theta: test.theta,
      range: [Math.min(test.drawn[0], theta - 3 * se), Math.max(test.drawn[1], theta + 3 * se)],
      lines: [
        { name: "Before any answers", style: "faint", y: test.density },
        { name: "Posterior", style: "c0 area", y: density },
      ],
      rug: showSameTotal(test, pattern, ways, adopt),
      axis: "Density",
      label: "The posterior distribution of the trait for this pattern",
    });
  };
  const set = (pattern) => {
    controls.forEach((each, place) => (each[each.type === "checkbox" ? "checked" : "selectedIndex"] = pattern[place]));
    update();
  };
  const adopt = (pattern) => {
    set(pattern);
    byId("pattern-table").querySelector("[aria-pressed=true]").focus();
  };

  byId("pattern-answers").append(...test.items.map((item, place) => itemChoice(item, controls[place])));
  byId("pattern-answers").addEventListener("change", update);
  byId("pattern-presets").append(
    button("Typical answers", () => set(typicalPattern(test))),
    button("All lowest", () => set(test.items.map((item) => item.extremes[0]))),
    button("All highest", () => set(test.items.map((item) => item.extremes[1]))),
  );
  const ticked = controls.some((each) => each.type === "checkbox");
  byId("pattern-legend").textContent = ticked ? "Answers (a tick is correct or endorsed)" : "Answers";
  byId("pattern-weights").textContent =
    (test.items.every((item) => item.ordered)
      ? "The weighted score adds up each item’s score times its slope. "
      : "The weighted score adds up the slopes of the answers given, each against its item’s first answer. ") +
    (test.sufficient
      ? "Under this model it is all that matters: patterns that share it share their posterior."
      : "Under this model it is only a guide: patterns that share it can get different scores.");
  set(typicalPattern(test));
}
