// Sorting, filtering and the theme. Text from the report is only ever set as textContent.
"use strict";

const TONES = ["plain", "faint", "strong", "good", "caution", "bad"];
const ROWS_AT_A_TIME = 100;
const FEWEST_TO_FILTER = 10;
const UNITS = new Map(Object.entries({
  kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40,
  ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, min: 60, h: 3600, mJ: 1e-3, kJ: 1e3, MJ: 1e6,
}));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The value of "1,024", "0x1f", "<=50%" or "1.4 MB". NaN if there is none.
function quantity(text) {
  const match = /^[\s<>=~]*(0x[\da-f]+|[-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?)\s*([^\s/]*)/.exec(text);
  return match ? Number(match[1].replaceAll(",", "")) * (UNITS.get(match[2]) ?? 1) : NaN;
}

// Adds a search box. `show` gets the items whose text has every word of it.
function addFilter(header, noun, items, textOf, show) {
  if (items.length < FEWEST_TO_FILTER) return;
  const total = `${items.length.toLocaleString("en")} ${noun}`;
  const count = element("output", {}, total);
  const input = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  let texts;
  input.oninput = () => {
    texts ??= items.map((item) => textOf(item).toLowerCase());
    const words = input.value.toLowerCase().split(/\s+/);
    const kept = items.filter((_, i) => words.every((word) => texts[i].includes(word)));
    count.value = input.value ? `${kept.length.toLocaleString("en")} of ${total}` : total;
    show(new Set(kept));
  };
  header.append(element("div", { className: "filter" }, count, input));
}

// html_table.cpp describes the template that it reads.
class LiveTable {
  constructor(card) {
    this.scroller = card.querySelector(".scroll");
    this.body = card.querySelector("tbody");
    this.headings = [...card.querySelectorAll("th")];
    const lines = card.querySelector("template").content.textContent.split("\n").slice(0, -1);
    this.rows = lines.map((line) => ({ line, cells: null }));
    this.sorted = this.shown = this.rows;
    this.kept = null;

    this.headings.forEach((heading, column) => {
      const title = heading.textContent;
      const properties = { ariaLabel: `Sort by ${title}`, onclick: () => this.sortBy(column) };
      heading.replaceChildren(element("button", properties, title));
    });
    const textOf = (row) => row.line.replace(/(^|\t)\d/g, "\t");
    addFilter(card.querySelector("header"), "rows", this.rows, textOf, (kept) => {
      this.kept = kept;
      this.refresh();
    });
    this.scroller.onscroll = () => {
      const { scrollTop, clientHeight, scrollHeight } = this.scroller;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.showMore();
    };
  }

  static cells(row) {
    return (row.cells ??= row.line.split("\t"));
  }

  // Numbers go largest first and words from A; then the other way; then as they came.
  sortBy(column) {
    const heading = this.headings[column];
    const numeric = heading.className === "number";
    const cycle = numeric ? [null, "descending", "ascending"] : [null, "ascending", "descending"];
    const order = cycle[(cycle.indexOf(heading.ariaSort) + 1) % cycle.length];
    for (const other of this.headings) other.ariaSort = other === heading ? order : null;

    const sign = { ascending: 1, descending: -1 }[order];
    const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const keyed = this.rows.map((row) => {
      const text = LiveTable.cells(row)[column].slice(1);
      const key = numeric ? quantity(text) : text;
      return { row, key, blank: key === "" || Number.isNaN(key) };
    });
    if (order) keyed.sort((a, b) => (a.blank || b.blank ? a.blank - b.blank : sign * compare(a.key, b.key)));
    this.sorted = keyed.map(({ row }) => row);
    this.refresh();
  }

  refresh() {
    this.shown = this.kept ? this.sorted.filter((row) => this.kept.has(row)) : this.sorted;
    this.body.replaceChildren();
    this.showMore();
    this.scroller.scrollTop = 0;
  }

  showMore() {
    const cell = (content, column) => {
      const className = `${this.headings[column].className} ${TONES[content[0]]}`;
      return element("td", { className }, element("span", {}, content.slice(1)));
    };
    const next = this.body.rows.length;
    for (const row of this.shown.slice(next, next + ROWS_AT_A_TIME))
      this.body.append(element("tr", {}, ...LiveTable.cells(row).map(cell)));
  }
}

function addThemeSwitch() {
  const style = document.documentElement.style;
  const onclick = () => {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
  };
  document.getElementById("top").append(element("button", { onclick }, "Light / dark"));
}

function addFindingFilter() {
  const findings = [...document.querySelectorAll(".finding")];
  const header = document.querySelector("#findings > header");
  addFilter(header, "findings", findings, (finding) => finding.textContent, (kept) => {
    for (const finding of findings) finding.hidden = !kept.has(finding);
  });
}

for (const rows of document.querySelectorAll(".table template")) new LiveTable(rows.parentElement);
addFindingFilter();
addThemeSwitch();
