// Runs in the browser. The build is tsc alone, so it is text in a module. It only ever writes text nodes.

export const PAGE_SCRIPT = String.raw`
const MOST_LISTED = 100;
const byId = (id) => document.getElementById(id);
const { items, reasons, titles } = JSON.parse(byId("data").textContent);
const [search, results, details] = ["search", "results", "details"].map(byId);
const groups = [...document.querySelectorAll("details")];
let matches;
let selected = [];
let cameFrom;

for (const item of items) item.before = [];
items.forEach((item, index) => {
  item.text = [item.action, item.name, item.address, item.along, titles[item.group]].join(" ").toLowerCase();
  for (const [first, reason] of item.after) items[first].before.push([index, reason]);
});

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

const itemsIn = (element) => element.dataset.items.split(",").map(Number);

function list(entries) {
  const rows = entries.slice(0, MOST_LISTED).map(([index, note]) => {
    const { sign, fate, action, name } = items[index];
    const button = make("button", make("i", sign), action + " ", make("b", name));
    button.className = fate;
    button.dataset.items = index;
    return make("li", button, make("small", note));
  });
  const more = entries.length - rows.length;
  return make("ul", ...rows, ...(more > 0 ? [make("li", "and " + more + " more; search to narrow them down")] : []));
}

const withGroup = (index) => [index, titles[items[index].group]];

function paint(within = document) {
  for (const box of within.querySelectorAll(".box[data-items]")) {
    const held = itemsIn(box);
    box.classList.toggle("selected", held.includes(selected[0]));
    const searching = matches !== undefined && selected.length === 0;
    box.classList.toggle("unmatched", searching && !held.some((index) => matches.has(index)));
  }
}

// At its full size, a drawing that is wider than the page starts on its longest chain.
function centre(canvas) {
  const box = canvas?.querySelector(".box.chain") ?? canvas?.querySelector(".box");
  if (!box) return;
  const [inner, outer] = [box, canvas].map((element) => element.getBoundingClientRect());
  canvas.scrollLeft += inner.left + inner.width / 2 - (outer.left + outer.width / 2);
}

// A closed group is only a template, so that thousands of steps cost the browser little.
function inflate(group) {
  const template = group.querySelector("template");
  if (!template) return;
  template.replaceWith(template.content);
  centre(group.querySelector(".canvas"));
  paint(group);
}

function describe(item) {
  const edges = (title, entries) =>
    entries.length > 0 ? [make("h3", title), list(entries.map(([index, reason]) => [index, reasons[reason]]))] : [];
  return [
    make("h2", item.action + " " + item.name),
    make("code", item.address),
    ...item.facts.flatMap(([title, text]) => [make("h3", title), make("p", text)]),
    ...edges("Comes after", item.after),
    ...edges("Goes before", item.before),
  ];
}

function reveal(index) {
  const group = groups[items[index].group];
  if (group) {
    group.hidden = false;
    group.open = true;
    inflate(group);
  }
  const boxes = (group ?? document).querySelectorAll(".box[data-items]:not(.outside)");
  const box = [...boxes].find((each) => itemsIn(each).includes(index));
  box.scrollIntoView({ block: "center", inline: "center" });
  return box;
}

function choose(control) {
  selected = itemsIn(control);
  const [first] = selected;
  const one = selected.length === 1;
  cameFrom = one && !control.matches(".box:not(.outside), .lane *") ? reveal(first) : control;
  const stack = () => [make("h2", items[first].action + " × " + selected.length), list(selected.map(withGroup))];
  details.replaceChildren(...(one ? describe(items[first]) : stack()));
  details.parentElement.scrollTop = 0;
  details.focus({ preventScroll: innerWidth > 900 });
  paint();
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = [...items.keys()].filter((index) => words.every((word) => items[index].text.includes(word)));
  matches = words.length > 0 ? new Set(found) : undefined;
  const shown = new Set(found.map((index) => items[index].group));
  groups.forEach((group, index) => { group.hidden = !shown.has(index); });
  byId("count").textContent = matches ? found.length + (found.length === 1 ? " match" : " matches") : "";
  results.replaceChildren(...(matches && found.length > 0 ? [list(found.map(withGroup))] : []));
  details.replaceChildren();
  selected = [];
  paint();
}

byId("fit").addEventListener("change", () => document.querySelectorAll(".canvas").forEach(centre));
search.addEventListener("input", filter);
document.addEventListener("toggle", ({ target }) => inflate(target), true);
document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-items]");
  if (control) choose(control);
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const first = results.querySelector("button");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === search) {
    if (key === "Enter" && first) choose(first);
    else if (key === "ArrowDown" && first) first.focus();
    else return;
  } else if (key === "/") {
    search.focus();
    search.select();
  } else if (key === "Escape") {
    cameFrom?.focus();
  } else if ((key === "Enter" || key === " ") && target.matches(".box")) {
    choose(target);
  } else {
    return;
  }
  event.preventDefault();
});
`;
