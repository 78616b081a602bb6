// One cell's explanation, with its findings and the diffs that change it.

// Laying out a longer diff would hold up every key press.
const MOST_LINES = 200;

function explanation(content, cluster, row, { pool, index }) {
  const state = states[row.cells[index]];
  const reasons = row.strips.flatMap((strip) => cluster.notes[cluster.strips[strip][index]]);
  const concerns = concerning(pool);
  const edits = row.edits
    .filter(concerns)
    .filter(({ edit }, at, all) => all.findIndex((other) => other.edit === edit) === at);
  const findings = [...row.findings, ...row.accepted];
  const others = findings.filter((finding) => !concerns(finding));
  return [
    element("h2", {}, `${row.title} `, element("span", {}, `on ${pool.name}`)),
    element("p", {}, stateKey(state, state.word), state.verdict),
    element("ul", { "aria-label": "Reasons" }, reasons.map(reasonItem)),
    findings.filter(concerns).map((finding) => findingBlock(finding, { named: false })),
    row.leak && concerns(row.leak) && leakCost(row.leak, pool),
    edits.map(({ edit, note }) => diffBlock(content.edits[edit], note)),
    element("h3", {}, "Details"),
    element(
      "dl",
      {},
      [["pool", pool.facts], ...row.facts].map(([name, fact]) => [
        element("dt", {}, name),
        element("dd", {}, fact),
      ]),
    ),
    row.tolerations.map(([origin, entries]) => [
      quiet("p", `Tolerations from ${origin}`),
      element("pre", {}, entries.join("\n")),
    ]),
    others.length > 0 && element("h3", {}, "On other pools"),
    others.map((finding) => findingBlock(finding, { named: false })),
  ];
}

function reasonItem([allows, text]) {
  const effect = allows === null ? "note" : allows ? "allows" : "blocks";
  const parts = [element("span", { class: effect }, `${effect} `), element("span", {}, wrapping(text))];
  return element("li", { class: "reason" }, parts);
}

function leakCost(leak, pool) {
  const price = pool.price && `A node here costs ${pool.price} a month. `;
  return [element("h3", {}, "Cost"), element("p", { class: "cost" }, price, leak.words)];
}

function diffBlock({ file, lines }, note) {
  const rest = lines.slice(MOST_LINES);
  return [
    element("h3", {}, `Edit ${file}`),
    note && element("p", { class: "purpose quiet" }, note),
    diffLines(lines.slice(0, MOST_LINES)),
    rest.length > 0 && folded(`${rest.length} more`, () => diffLines(rest)),
  ];
}

function diffLines(lines) {
  const tags = { "+": "ins", "-": "del" };
  const runs = [];
  for (const line of lines) {
    if (runs.at(-1)?.[0][0] === line[0]) runs.at(-1).push(line);
    else runs.push([line]);
  }
  const marked = runs.map((run) => element(tags[run[0][0]] ?? "span", {}, run.join("\n")));
  return element("pre", { class: "diff" }, marked);
}
