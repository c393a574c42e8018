// @ts-check
// Filters, counts and sorts the rows that the page already has. It never makes markup from text.
//
// The filters choose roots. An element names the roots that it concerns by the number of a set:
//   data-roots  hides it if none of them is chosen     data-size   shows how many are
//   data-pick   narrows the page to them on a click    data-share  is as wide as they are many

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @type {(id: string) => HTMLInputElement} */
const control = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {(id: string) => string[]} */
const wordsIn = (id) => control(id).value.toLowerCase().split(/\s+/).filter(Boolean);
/** @type {(id: string, value: string | undefined) => boolean} */
const admits = (id, value) => ["", value].includes(control(id).value);
/** @type {(element: Element | null) => string} */
const textOf = (element) => element?.textContent?.toLowerCase() ?? "";

/** @type {number[][]} Each set's rows of the grid. */
const sets = JSON.parse(textOf(control("sets")));
const LAGS = ["current", "unknown", "patch", "minor", "major", "blocked"];

const roots = all("#root-list > tr").map((row, number) => ({
  row,
  number,
  path: row.dataset.path?.toLowerCase() ?? "",
  lag: row.dataset.lag ?? "",
  lagByProvider: new Map(all(".cell", row).map((cell) => [cell.dataset.provider, cell.classList[1]])),
  errors: Number(row.dataset.errors),
  warnings: Number(row.dataset.warnings),
}));
const findings = all("#finding-list > details").map((group) => ({
  group,
  text: `${textOf(group.querySelector(".message"))} ${group.dataset.rule} ${textOf(group.querySelector(".help"))}`,
  places: all("li", group).map((item) => ({ item, text: textOf(item), set: item.dataset.of })),
}));
const [concerned, sizes, shares] = ["[data-roots]", "[data-size]", "[data-share]"].map((selector) => all(selector));

/** @typedef {(typeof roots)[number]} Root */
/** @type {(root: Root) => string} The lag of the chosen provider, or else the worst. */
const lagOf = (root) => root.lagByProvider.get(control("provider").value) ?? root.lag;
/** @type {Record<string, (a: Root, b: Root) => number>} */
const ORDERS = {
  path: () => 0,
  lag: (a, b) => LAGS.indexOf(lagOf(b)) - LAGS.indexOf(lagOf(a)),
  findings: (a, b) => b.errors - a.errors || b.warnings - a.warnings,
};

/** @type {HTMLElement | undefined} The button that narrowed the page. */
let picked;

/** @returns {boolean[]} Whether the filters leave each root. */
function chooseRoots() {
  const words = wordsIn("path");
  const provider = control("provider").value;
  const ids = [control("checkout").value, picked?.dataset.pick].filter(Boolean);
  const within = ids.map((id) => new Set(sets[Number(id)]));
  return roots.map(
    (root) =>
      within.every((set) => set.has(root.number)) &&
      words.every((word) => root.path.includes(word)) &&
      (!provider || root.lagByProvider.has(provider)) &&
      admits("lag", lagOf(root)),
  );
}

/** @param {number[]} chosenIn How many roots of each set are chosen. */
function filterFindings(chosenIn) {
  const words = wordsIn("text");
  for (const { group, text, places } of findings) {
    const isWanted = ["severity", "rule", "fix"].every((id) => admits(id, group.dataset[id]));
    const missing = words.filter((word) => !text.includes(word));
    let left = 0;
    for (const { item, text, set } of isWanted ? places : []) {
      // What concerns the whole run stays, whichever roots are chosen.
      const isLeft = (!set || chosenIn[Number(set)] > 0) && missing.every((word) => text.includes(word));
      item.hidden = !isLeft;
      left += Number(isLeft);
    }
    group.hidden = left === 0;
    show(all("summary > .times", group)[0], left);
  }
}

/** @type {(element: HTMLElement, number: number) => void} */
function show(element, number) {
  if (element.textContent !== String(number)) element.textContent = String(number);
}

/**
 * Lets the browser lay out only the first items of a list, which keeps a large page quick.
 * @param {HTMLElement} pager
 * @param {number} limit
 * @returns {HTMLElement[]} The items that the filters leave.
 */
function paginate(pager, limit = Number(pager.dataset.page)) {
  const items = all(`#${pager.dataset.list} > *`);
  const left = items.filter((item) => !item.hidden);
  const shown = new Set(left.slice(0, limit));
  for (const item of items) item.classList.toggle("shown", shown.has(item));
  const [label, button] = all("*", pager);
  button.hidden = left.length <= limit;
  label.textContent = left.length === 0 ? `${pager.dataset.nothing}` : button.hidden ? "" : `${limit} of ${left.length}`;
  button.onclick = () => {
    const next = paginate(pager, limit * 4)[limit];
    next.tabIndex = -1;
    next.focus({ preventScroll: true });
  };
  return left;
}

function update() {
  const chosen = chooseRoots();
  const chosenIn = sets.map((set) => set.reduce((sum, root) => sum + Number(chosen[root]), 0));
  for (const { row, number } of roots) row.hidden = !chosen[number];
  for (const element of concerned) {
    const { roots, provider } = element.dataset;
    element.hidden = chosenIn[Number(roots)] === 0 || (provider !== undefined && !admits("provider", provider));
  }
  for (const element of sizes) show(element, chosenIn[Number(element.dataset.size)]);
  for (const element of shares) {
    const share = chosenIn[Number(element.dataset.share)];
    element.style.flexGrow = String(share);
    element.hidden = share === 0;
  }
  filterFindings(chosenIn);
  for (const pager of all(".pager")) paginate(pager);

  const count = chosen.filter(Boolean).length;
  const left = findings.filter(({ group }) => !group.hidden).flatMap(({ places }) => places);
  const places = left.filter(({ item }) => !item.hidden).length;
  control("status").value = `Roots: ${count} of ${roots.length}. Findings: ${places}.`;
  control("root-list").classList.toggle("single", count === 1);
  control("picked").hidden = !picked;
  control("picked").textContent = picked ? `${picked.title} ✕` : "";
  control("clear").hidden = !picked && all(".filters :is(select, [type=search])").every(({ id }) => !control(id).value);
}

function sort() {
  const order = ORDERS[control("order").value];
  control("root-list").append(...[...roots].sort(order).map(({ row }) => row));
}

/** @param {HTMLElement} [button] A second press of the same one widens the page again. */
function pick(button) {
  const last = picked;
  picked = button === last ? undefined : button;
  last?.removeAttribute("aria-pressed");
  picked?.setAttribute("aria-pressed", "true");
  update();
  // What is above has changed its height, and the button that had the focus may be gone.
  const target = [button ?? last, control("path")].find((element) => element?.checkVisibility());
  target?.focus();
  target?.scrollIntoView({ block: "nearest" });
}

function clear() {
  for (const form of document.forms) form.reset();
  pick();
}

document.addEventListener("input", ({ target }) => {
  if (target === control("open")) {
    for (const { group } of findings) group.toggleAttribute("open", control("open").checked);
    return;
  }
  if (target === control("order") || (target === control("provider") && control("order").value === "lag")) sort();
  update();
});
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.dataset.pick) pick(button);
  if (button?.id === "picked") pick();
  if (button?.id === "clear") clear();
});
document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("[type=search]");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    control("path").focus();
  }
  if (event.key === "Escape" && !control("clear").hidden) clear();
});
document.addEventListener("submit", (event) => event.preventDefault());
// A browser may restore the controls when it reloads the page.
window.addEventListener("pageshow", () => {
  if (control("order").value !== "path") sort();
  update();
});
