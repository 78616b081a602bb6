// Unpacks the content, and ties the controls to the grid, the explanation, the costs and the URL.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const content = await unpack(byId("content").textContent);
const chosenCluster = () => content.clusters[byId("cluster").selectedIndex];
const states = Object.fromEntries(content.states.map((state) => [state.sign, state]));

const FILTERS = ["workloads", "pools"];

const address = new Address();
const grid = new Grid(byId("grid"), states, ({ byKey }) => {
  explain();
  setChosen(true);
  record(byKey && "keys");
  grid.reveal();
});

/** Only a cell that the reader chose is in the URL, and opens its explanation on a small screen. */
const setChosen = (chosen) => document.documentElement.classList.toggle("chosen", chosen);

function chosenCell() {
  if (!document.documentElement.classList.contains("chosen")) return {};
  return { row: grid.selection.row.id, column: grid.selection.column.pool.name };
}

function record(run) {
  byId("stale").hidden = true;
  const filters = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
  const problems = byId("problems").checked && "only";
  address.write({ cluster: chosenCluster().name, ...chosenCell(), ...filters, problems }, run);
}

/** Shows what a fragment says. It may be from an older page of the fleet, or mistyped. */
function visit(link) {
  const number = content.clusters.findIndex(({ name }) => name === link.cluster);
  byId("cluster").selectedIndex = Math.max(0, number);
  const { rows, pools } = chosenCluster();
  const lacking = [
    link.cluster && number < 0 && `cluster ${link.cluster}`,
    link.row && !rows.some(({ id }) => id === link.row) && `workload ${link.row}`,
    link.column && !pools.some(({ name }) => name === link.column) && `pool ${link.column}`,
  ].find(Boolean);
  const notice = lacking && `The link names ${lacking}, which this page does not have.`;
  fill(byId("stale"), notice).hidden = !lacking;

  const wanted = !lacking && link.row && link.column ? link : {};
  const filterBy = (fields) => {
    for (const id of FILTERS) byId(id).value = fields[id] ?? "";
    byId("problems").checked = fields.problems === "only";
    return filter(wanted);
  };
  showCluster();
  // A problem that has since been fixed is hidden by the filter that came with its link.
  if (!filterBy(link) && wanted.row) filterBy({});
  if (wanted.row) grid.reveal();
}

function explain() {
  const { row, column } = grid.selection;
  fill(byId("explanation"), explanation(content, chosenCluster(), row, column));
  byId("detail").scrollTop = 0;
}

/** Every word that is typed into the field must be in the text. */
function matcher(field) {
  const words = byId(field).value.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

/** Says whether the wanted cell is among those that are left. */
function filter(wanted) {
  const cluster = chosenCluster();
  const [fitsWorkload, fitsPool] = [matcher("workloads"), matcher("pools")];
  let rows = cluster.rows.filter((row) => fitsWorkload(`${row.kind} ${row.title}`));
  let columns = cluster.pools
    .map((pool, index) => ({ pool, index }))
    .filter(({ pool }) => fitsPool(`${pool.name} ${pool.facts}`));
  const matching = { workload: rows.length, pool: columns.length };
  if (byId("problems").checked) {
    const amiss = (row, { pool, index }) =>
      PROBLEMS.includes(states[row.cells[index]].name) || row.findings.some(concerning(pool));
    rows = rows.filter((row) => columns.some((column) => amiss(row, column)));
    columns = columns.filter((column) => rows.some((row) => amiss(row, column)));
  }
  const found = grid.show(rows, columns, wanted);
  setChosen(found);
  if (grid.selection) explain();
  else fill(byId("explanation"), quiet("p", whyEmpty(cluster, matching)));
  const calm = grid.selection ? matching.pool - columns.length : 0;
  fill(byId("calm"), calm > 0 && ` ("Only problems" hides ${counted(calm, "pool")})`);
  byId("count").textContent =
    `${rows.length} of ${cluster.rows.length} workloads, ` +
    `${columns.length} of ${cluster.pools.length} pools`;
  drawLegend();
  return found;
}

function whyEmpty(cluster, { workload, pool }) {
  const partial = cluster.partial && " Not everything was judged.";
  if (cluster.rows.length === 0) return ["No workload was found.", partial];
  if (workload === 0 || pool === 0) return ["Nothing matches the filter.", partial];
  const matches = `${counted(workload, "workload")} on ${counted(pool, "pool")}`;
  return [
    `No cell of ${matches} has a problem. Turn off "Only problems" to see them.`,
    cluster.findings.length > 0 && ' There is more under "Other findings".',
    partial,
  ];
}

function drawLegend() {
  const { rows, pools } = chosenCluster();
  const used = content.states.filter(({ sign }) => rows.some((row) => row.cells.includes(sign)));
  const item = (state) =>
    element("li", {}, stateKey(state, grid.inWords ? state.word : state.sign), state.meaning);
  const marked = (row) =>
    row.findings.length > 0 &&
    (rowMark(row) || pools.some((pool, index) => cellMark(row, { pool, index })));
  const mark = element("span", { class: "key", ...marking("warning") }, "\u00a0");
  const markItem = element("li", {}, mark, "has a finding that no word shows");
  fill(byId("legend"), used.map(item), rows.some(marked) && markItem);
}

function findingsSection(id, title, findings) {
  const blocks = findings.map((finding) => findingBlock(finding, { named: true }));
  fill(byId(id), blocks.length > 0 && element("h2", {}, title), blocks).hidden = !blocks.length;
}

function showCluster() {
  const cluster = chosenCluster();
  byId("summary").textContent = cluster.summary;
  findingsSection("unjudged", "Not judged", cluster.unjudged);
  findingsSection("accepted", "Accepted findings", cluster.accepted);
  findingsSection("findings", "Other findings", cluster.findings);
  fill(byId("costs"), costCharts(cluster.costs, content.hours));
}

function dismiss() {
  setChosen(false);
  record();
  byId("grid").focus({ preventScroll: true });
}

function onKey(event) {
  const { key, target } = event;
  const typing = target.matches("[type=search], select");
  const atGrid = target.matches("#grid, body");
  // Elsewhere the arrows have a job of their own, and the other keys scroll the page.
  const forGrid =
    target.id === "grid" ||
    (/^[np]$/i.test(key) && !typing) ||
    (key.startsWith("Arrow") && target.matches("body, #problems"));
  if (forGrid && grid.onKey(event)) {
    if (target.id !== "detail") byId("grid").focus({ preventScroll: true });
  } else if (event.ctrlKey || event.metaKey) return;
  else if (key === "/" && target.type !== "search") byId("workloads").focus();
  else if (key === "Enter" && target.type === "search") byId("grid").focus();
  else if (key === "Enter" && atGrid) {
    grid.choose([grid.y, grid.x], { byKey: true });
    byId("detail").focus();
  } else if (key === "Escape" && target.closest("#detail")) byId("grid").focus();
  else if (key === "Escape" && atGrid && byId("close").checkVisibility()) dismiss();
  else return;
  event.preventDefault();
}

const setTheme = () => (document.documentElement.style.colorScheme = byId("theme").value);
byId("theme").addEventListener("change", setTheme);
setTheme();

findingsSection("unreadable", "Not everything could be judged", content.unreadable);
if (content.clusters.length > 0) {
  const option = ({ name, tally, partial }) => {
    const state = [tally, partial && "not all judged"].filter(Boolean).join(", ");
    return element("option", { label: state ? `${name} (${state})` : (name ?? "") }, name);
  };
  fill(byId("cluster"), content.clusters.map(option));
  byId("clusters").hidden = !content.clusters[0].name;
  document.querySelector("main").hidden = false;
  byId("cluster").addEventListener("change", () => {
    showCluster();
    filter(chosenCell());
    record();
  });
  for (const id of [...FILTERS, "problems"]) {
    byId(id).addEventListener("input", () => {
      filter(chosenCell());
      record(FILTERS.includes(id) && id);
    });
  }
  byId("close").addEventListener("click", dismiss);
  addEventListener("keydown", onKey);
  address.follow(visit);
  addEventListener("resize", () => {
    grid.measure();
    drawLegend();
  });
} else {
  byId("summary").textContent = "Nothing was judged.";
}
document.body.dataset.ready = true;
