function scopeOf(test) {
  const others = test.calibrated - test.items.length;
  return [
    others &&
      `To keep the page small they hold ${test.items.length} of the ${counted(test.calibrated, "calibrated item")}: ` +
        "those that need attention and the most informative, in turns. The others count as unanswered in a " +
        "pattern, and stay in the test when it is shortened.",
    test.uncalibrated && `They leave out ${counted(test.uncalibrated, "item")} without estimates.`,
    test.group && `Scores and reliability are for the reference group, ${test.group}.`,
  ].filter(Boolean).join(" ");
}

function startExplorer(test) {
  byId("explorer-absent").remove();
  byId("explorer-panels").hidden = false;
  byId("explorer-scope").textContent = scopeOf(test);
  startPattern(test);
  startPrecision(test);
  return startSliders(test);
}

const data = JSON.parse(byId("explorer-data").textContent);
const test = data && unpackedTest(data);
startContents();
startCopying();
startItemTable(test, test && startExplorer(test));
