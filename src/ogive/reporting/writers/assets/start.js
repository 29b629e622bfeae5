function scopeOf(test) {
  const others = test.calibrated - test.items.length;
  return [
    !test.converged && "Estimation did not converge, so every number here is provisional.",
    others &&
      `To keep the page small they hold ${test.items.length} of the ${counted(test.calibrated, "calibrated item")}: ` +
        "some that need attention and the most informative of the rest. The others count as unanswered in a " +
        "pattern, and stay in the test when it is shortened.",
    test.uncalibrated && `They leave out ${counted(test.uncalibrated, "item")} without estimates.`,
    test.group && `Scores and reliability are for the reference group, ${test.group}.`,
    test.versions && "An item that differs between groups appears in that group's version.",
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
startLongTables();
startItemTable(test, test && startExplorer(test));
