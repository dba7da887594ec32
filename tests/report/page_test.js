// Uses the page that page_test.cpp writes, and returns what a reader would see.
const all = (selector) => [...document.querySelectorAll(selector)];
const [first] = all(".table");
const column = (n) => [...first.querySelector("tbody").rows].map((row) => row.cells[n].textContent);
const sortBy = (n) => first.querySelectorAll("th button")[n].click();
const filter = (input, text) => Object.assign(input, { value: text }).oninput();
const seen = { injected: all("img, [onerror], [onload]").length, scripts: all("script").length };

const places = "h2 th td dt .caption .legend>li .axis .finding>p .finding>pre .finding>header>span";
seen.texts = places.split(" ").map((place) => document.querySelector(place).textContent);
seen.rows = column(0).length;

sortBy(1);
seen.largest = column(1).slice(0, 3);
sortBy(1);
seen.smallest = column(1)[0];
sortBy(1);
seen.redrawn = column(0)[0];

const scroller = first.querySelector(".scroll");
scroller.scrollTop = scroller.scrollHeight;
scroller.onscroll();
seen.scrolled = column(0).length;

filter(first.querySelector("input"), "_3999 KERNEL");
seen.filtered = column(0);
seen.count = first.querySelector("output").value;
filter(document.querySelector("#findings input"), "number7");
seen.findings = all(".finding:not([hidden])").length;

const ground = () => getComputedStyle(document.documentElement).backgroundColor;
const light = ground();
document.querySelector("#top button").click();
seen.darkened = ground() !== light;
return seen;
