// Monthly costs as bars. Each currency has a scale of its own, and what has no price has no bar.

const MOST_BARS = 12;

const reachOf = (bar) => bar.most ?? bar.least ?? 0;

function costCharts({ pools, unpriced, total, leaks, exposure }, hours) {
  const heading = element("h2", {}, "Cost a month");
  const howTo = [
    ["Set ", element("code", {}, "cost.hourly"), " in a pool, or list a price file under "],
    [element("code", {}, "prices"), " in poolsync.yaml."],
  ];
  if (pools.length === 0) return [heading, quiet("p", ["No pool has a price. ", howTo])];
  const scales = new Map();
  for (const bar of [...pools, ...leaks]) {
    scales.set(bar.currency, Math.max(scales.get(bar.currency) ?? 0, reachOf(bar)));
  }
  return [
    heading,
    quiet("p", `At ${hours} hours. Solid is the least that it costs; hatched, what it may cost.`),
    chart("pools", pools, scales),
    element("p", {}, `Together: ${total}`),
    unpriced && quiet("p", [`There is no price for ${unpriced}. `, howTo]),
    exposure && [
      element("h3", {}, "What leaks can hold above the pools' minimum"),
      chart("leaks", leaks, scales),
      (leaks.length !== 1 || unpriced) && element("p", {}, `Together: ${exposure}`),
    ],
  ];
}

function chart(name, bars, scales) {
  const table = (those) =>
    element("table", { class: name }, those.map((bar) => barRow(bar, scales.get(bar.currency))));
  const unbounded = (bar) => Number(bar.most === null);
  return [...scales.keys()].sort().map((currency) => {
    const those = bars.filter((bar) => bar.currency === currency);
    those.sort((a, b) => unbounded(b) - unbounded(a) || reachOf(b) - reachOf(a));
    const rest = those.splice(MOST_BARS);
    const more = folded(`${rest.length} more`, () => table(rest));
    const caption = scales.size > 1 && quiet("p", `In ${currency}`);
    return those.length > 0 && [caption, table(those), rest.length > 0 && more];
  });
}

function barRow(bar, scale) {
  const part = (kind, amount) => {
    const made = element("span", { class: kind });
    made.style.width = `${(90 * amount) / scale}%`;
    return amount > 0 && made;
  };
  const least = bar.least ?? 0;
  const parts = [
    part("certain", least),
    bar.most === null ? element("span", { class: "open" }) : part("possible", bar.most - least),
  ];
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, bar.name),
    quiet("td", bar.detail),
    element("td", {}, element("div", { class: "bar", "aria-hidden": true }, parts)),
    element("td", {}, bar.words),
  );
}
