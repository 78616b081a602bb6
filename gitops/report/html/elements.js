// Builds the page from elements and text nodes alone, so that no name can become markup.

const byId = (id) => document.getElementById(id);

/** Children may be nested in arrays. Those that are false, null or empty are left out. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, children);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

const quiet = (tag, text) => element(tag, { class: "quiet" }, text);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const stateKey = (state, text) => element("span", { class: `key ${state.name}` }, text);

/** Its content is made when it is first opened. */
function folded(summary, make) {
  const made = element("details", {}, element("summary", {}, summary));
  made.addEventListener("toggle", () => made.append(make()), { once: true });
  return made;
}

/** A long taint then breaks between its parts, and not within a word. */
const wrapping = (text) => text.split(/(?<=[=:])(?=\S)/).map((part) => [part, element("wbr", {})]);

/** Names in one release or fleet differ at the end, so a long one gives up its middle. */
function elided(name) {
  const letters = [...name];
  if (letters.length <= 14) return name;
  const end = letters.splice(-Math.min(14, Math.floor(letters.length / 2)));
  const part = (those) => element("span", {}, element("bdi", { dir: "ltr" }, those.join("")));
  return element("span", { class: "elided" }, part(letters), part(end));
}

/** A finding or an edit that names no pool is about them all. */
const concerning = (pool) => (item) => item.pools.length === 0 || item.pools.includes(pool.name);

/** "error" or "warning", or undefined if there is no finding. */
const worstOf = (findings) =>
  ["error", "warning"].find((worst) => findings.some(({ severity }) => severity === worst));

function findingBlock(finding, { named }) {
  const where = [named && finding.about, finding.place].filter(Boolean).join(", ");
  const [command, outcome] = finding.remedy ?? [];
  return element(
    "div",
    { class: "finding" },
    element("span", { class: finding.severity }, `${finding.severity} ${finding.code}`),
    " ",
    quiet("span", where),
    element("p", {}, wrapping(finding.message)),
    finding.snippet.length > 0 && element("pre", {}, finding.snippet.join("\n")),
    finding.reason && element("p", {}, finding.reason),
    command && element("p", { class: "remedy" }, element("code", {}, command), ` ${outcome}`),
  );
}
