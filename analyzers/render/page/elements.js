// Building blocks. Text from a trace only ever becomes a text node.

/** @typedef {Node | string | null | false | undefined | Content[]} Content */

/** @type {(tag: string, attributes: Object<string, string>, ...children: Content[]) => HTMLElement} */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

/** @type {(...children: Content[]) => HTMLElement} */
const faint = (...children) => element("p", { class: "faint" }, children);

/** @type {(title: string, ...children: Content[]) => HTMLElement} */
const block = (title, ...children) => element("div", {}, element("h3", {}, title), children);

/** @type {(...children: Content[]) => HTMLElement | false} */
const columns = (...children) => children.some(Boolean) && element("div", { class: "columns" }, children);

/** @type {(summary: string, ...children: Content[]) => HTMLElement} */
const folded = (summary, ...children) => element("details", {}, element("summary", {}, summary), children);

/** @type {(tone: string, text: string) => HTMLElement} */
const badge = (tone, text) => element("span", { class: `badge ${tone}` }, text);

/** @type {(omitted: number | undefined) => Content} */
const omittedNote = (omitted) => omitted && faint(`${count(omitted)} more are in the command's JSON.`);

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: any) => any} value What it is sorted by.
 * @property {(value: any, row: any) => string} show
 * @property {string} style
 */

/** @type {(key: string | ((row: any) => any)) => (row: any) => any} */
const getter = (key) => (typeof key === "string" ? (row) => row[key] : key);

/** @type {(title: string, key: string | ((row: any) => any), style?: string) => Column} */
const textColumn = (title, key, style = "") => ({ title, value: getter(key), show: String, style });

/** @type {(title: string, key: string | ((row: any) => any), show?: Column["show"]) => Column} */
const numberColumn = (title, key, show = count) => ({ title, value: getter(key), show, style: "number" });

/** @type {(a: any, b: any) => number} */
function compareValues(a, b) {
  if (typeof a === "string" || typeof b === "string") return String(a ?? "").localeCompare(String(b ?? ""));
  return (a ?? -1) - (b ?? -1);
}

/** As in page.css. */
const SHORT_TABLE_ROWS = 10;

/** @type {(made: HTMLElement, length: number) => HTMLElement} Shortens the table, and gives the button to undo that. */
function lengthSwitch(made, length) {
  const button = element("button", { type: "button", class: "more" });
  const toggle = () => {
    button.textContent = made.classList.toggle("short") ? `Show all ${count(length)} rows` : "Show fewer rows";
  };
  button.addEventListener("click", toggle);
  toggle();
  return button;
}

/** @type {(label: string, allColumns: Column[], rows: object[]) => HTMLElement} A click on a heading sorts it. */
function table(label, allColumns, rows) {
  const tableColumns = allColumns.filter((column) => rows.some((row) => column.value(row) !== null));
  const cell = (column, row) => {
    const value = column.value(row);
    return element("td", { class: column.style }, value === null ? "–" : column.show(value, row));
  };
  const lines = new Map(rows.map((row) => [row, element("tr", {}, tableColumns.map((column) => cell(column, row)))]));
  const body = element("tbody", {}, [...lines.values()]);

  const headings = tableColumns.map((column) => {
    const button = element("button", { type: "button" }, column.title);
    const heading = element("th", { scope: "col", class: column.style }, button);
    button.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const descending = order ? order === "ascending" : column.style === "number";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const sorted = [...rows].sort((a, b) => (descending ? -1 : 1) * compareValues(column.value(a), column.value(b)));
      body.append(...sorted.map((row) => lines.get(row)));
    });
    return heading;
  });
  const head = element("thead", {}, element("tr", {}, headings));
  const made = element("table", { "aria-label": label }, head, body);
  return element("div", { class: "scroll" }, made, rows.length > SHORT_TABLE_ROWS && lengthSwitch(made, rows.length));
}
