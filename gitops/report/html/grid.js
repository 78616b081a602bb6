// The matrix. Only the cells in view exist, so a large fleet scrolls like a small one.

const ROW = 28;
const WIDEST_SIGN = 44;
const TALLEST_HEAD = 170;
const WIDEST_LABEL = 320;
const LETTER = 8.5;
const PROBLEMS = ["gap", "leak", "undecided", "blocked", "uncovered", "misplaced"];

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// A finding need not change a cell's word, as when only git or only the cluster is at fault.
// Then the cell has a mark, or the row's name if the finding is about no pool.
const rowMark = (row) => worstOf(row.findings.filter(({ pools }) => pools.length === 0));
const cellMark = (row, { pool, index }) =>
  !PROBLEMS.includes(states[row.cells[index]].name) &&
  worstOf(row.findings.filter(({ pools }) => pools.includes(pool.name)));
const marking = (severity) => (severity ? { "data-mark": severity } : {});

class Grid {
  /** `onChoose` is told when the reader selects a cell, and whether that was by a key. */
  constructor(frame, states, onChoose) {
    Object.assign(this, { frame, states, onChoose, rows: [], columns: [], y: 0, x: 0 });
    this.sheet = frame.appendChild(element("div", { class: "sheet", role: "rowgroup" }));
    frame.addEventListener("scroll", () => this.draw());
    frame.addEventListener("click", ({ target }) => {
      const { y, x } = target.closest("[data-y], [data-x]")?.dataset ?? {};
      if (y || x) this.choose([Number(y ?? this.y), Number(x ?? this.x)], { byKey: false });
    });
  }

  /** The row and the column, or null if the grid is empty. */
  get selection() {
    const [row, column] = [this.rows[this.y], this.columns[this.x]];
    return row && column ? { row, column } : null;
  }

  /** Columns are `{pool, index}`. Says whether it has the wanted cell, or went to a problem. */
  show(rows, columns, wanted) {
    const y = rows.findIndex(({ id }) => id === wanted.row);
    const x = columns.findIndex(({ pool }) => pool.name === wanted.column);
    Object.assign(this, { rows, columns });
    this.frame.setAttribute("aria-rowcount", rows.length + 1);
    this.frame.setAttribute("aria-colcount", columns.length + 1);
    this.measure();
    this.select(...(y >= 0 && x >= 0 ? [y, x] : (this.problemFrom(-1, 1) ?? [0, 0])));
    return y >= 0 && x >= 0;
  }

  stateAt(y, x) {
    return this.states[this.rows[y].cells[this.columns[x].index]];
  }

  /** The nearest problem after the cell with this number in reading order, going round. */
  problemFrom(start, step) {
    const width = this.columns.length;
    const count = this.rows.length * width;
    for (let distance = 1; distance <= count; distance++) {
      const number = (start + step * distance + count) % count;
      const place = [Math.floor(number / width), number % width];
      if (this.isProblem(...place)) return place;
    }
    return null;
  }

  isProblem(y, x) {
    const row = this.rows[y];
    if (PROBLEMS.includes(this.stateAt(y, x).name)) return true;
    return row.findings.length > 0 && (cellMark(row, this.columns[x]) || (x === 0 && rowMark(row)));
  }

  measure() {
    const { frame, sheet, rows, columns } = this;
    // The height decides whether a scroll bar takes some of the width.
    sheet.style.height = `${(rows.length + 1) * ROW}px`;
    let label = Math.min(WIDEST_LABEL, Math.floor(frame.clientWidth / 2));
    const room = Math.floor((frame.clientWidth - label) / Math.max(1, columns.length));
    const longest = Math.max(5, ...columns.map(({ pool }) => pool.name.length));
    this.inWords = room >= longest * LETTER + 16;
    const column = clamp(room, ROW, this.inWords ? longest * LETTER + 100 : WIDEST_SIGN);
    // What the columns leave by rounding would show as a sliver.
    if (column === room) label = frame.clientWidth - columns.length * column;
    const head = this.inWords ? ROW : Math.min(TALLEST_HEAD, Math.ceil(longest * LETTER) + 16);
    this.size = { row: ROW, label, column, head };
    for (const [name, size] of Object.entries(this.size)) {
      sheet.style.setProperty(`--${name}`, `${size}px`);
    }
    sheet.classList.toggle("narrow", !this.inWords);
    sheet.style.width = `${label + columns.length * column}px`;
    sheet.style.height = `${this.size.head + rows.length * ROW}px`;
    this.draw();
  }

  select(y, x) {
    const { frame, size } = this;
    this.y = clamp(y, 0, this.rows.length - 1);
    this.x = clamp(x, 0, this.columns.length - 1);
    const [top, left] = [this.y * ROW, this.x * size.column];
    frame.scrollTop = clamp(frame.scrollTop, top + ROW + size.head - frame.clientHeight, top);
    const right = left + size.column + size.label - frame.clientWidth;
    frame.scrollLeft = clamp(frame.scrollLeft, right, left);
    this.draw();
  }

  choose(place, how) {
    this.select(...place);
    if (this.selection) this.onChoose(how);
  }

  /** Scrolls the page, since the grid itself keeps the selection in view. */
  reveal() {
    this.sheet.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** Says whether the key is one of the grid's. */
  onKey(event) {
    const { y, x, rows, columns } = this;
    const page = Math.max(1, Math.floor((this.frame.clientHeight - this.size.head) / ROW));
    const problem = (step) => this.problemFrom(y * columns.length + x, step) ?? [y, x];
    const moves = {
      arrowup: () => [y - 1, x],
      arrowdown: () => [y + 1, x],
      arrowleft: () => [y, x - 1],
      arrowright: () => [y, x + 1],
      pageup: () => [y - page, x],
      pagedown: () => [y + page, x],
      home: () => [event.ctrlKey ? 0 : y, 0],
      end: () => [event.ctrlKey ? rows.length : y, columns.length],
      n: () => problem(1),
      p: () => problem(-1),
    };
    const key = event.key.toLowerCase();
    const browsers = event.altKey || event.metaKey || (event.ctrlKey && !/home|end/.test(key));
    if (browsers || !moves[key]) return false;
    this.choose(moves[key](), { byKey: true });
    return true;
  }

  draw() {
    const { frame, size } = this;
    const inView = (offset, length, step, count) => {
      const first = clamp(Math.floor(offset / step) - 2, 0, count);
      const last = Math.min(count, Math.ceil((offset + length) / step) + 2);
      return Array.from({ length: last - first }, (_, number) => first + number);
    };
    const ys = inView(frame.scrollTop, frame.clientHeight - size.head, ROW, this.rows.length);
    const width = frame.clientWidth - size.label;
    const xs = inView(frame.scrollLeft, width, size.column, this.columns.length);
    this.sheet.style.setProperty("--skipped", `${(xs[0] ?? 0) * size.column}px`);
    fill(this.sheet, this.head(xs), ys.map((y) => this.row(y, xs)));
    const selected = this.sheet.querySelector("[aria-selected=true]");
    frame.setAttribute("aria-activedescendant", selected?.id ?? "");
  }

  head(xs) {
    const heading = (index, name, more) => {
      const attributes = { role: "columnheader", "aria-colindex": index, title: name };
      return element("div", { ...attributes, ...more }, elided(name));
    };
    const marks = (x) => ({ "data-x": x, class: x === this.x ? "current" : "" });
    return element(
      "div",
      { role: "row", class: "row head", "aria-rowindex": 1 },
      heading(1, "Workload", {}),
      xs.map((x) => heading(x + 2, this.columns[x].pool.name, marks(x))),
    );
  }

  row(y, xs) {
    const { title, kind, name, namespace } = this.rows[y];
    const marks = { "data-y": y, class: y === this.y ? "current" : "" };
    const heading = element(
      "div",
      { role: "rowheader", "aria-colindex": 1, title, ...marks, ...marking(rowMark(this.rows[y])) },
      element("span", {}, elided(name)),
      quiet("span", namespace ? `${kind} in ${namespace}` : kind),
    );
    const attributes = { role: "row", class: "row", "aria-rowindex": y + 2 };
    const made = element("div", attributes, heading, xs.map((x) => this.cell(y, x)));
    made.style.top = `${this.size.head + y * ROW}px`;
    return made;
  }

  cell(y, x) {
    const [row, column, state] = [this.rows[y], this.columns[x], this.stateAt(y, x)];
    const mark = cellMark(row, column);
    const meaning = mark ? `${state.meaning}, with a finding` : state.meaning;
    const attributes = {
      role: "gridcell",
      id: `cell-${y}-${x}`,
      class: state.name,
      "data-y": y,
      "data-x": x,
      "aria-colindex": x + 2,
      "aria-selected": y === this.y && x === this.x,
      "aria-label": `${row.title} on ${column.pool.name}: ${meaning}`,
      ...marking(mark),
    };
    return element("div", attributes, this.inWords ? state.word : state.sign);
  }
}
