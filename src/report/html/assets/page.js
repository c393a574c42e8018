// @ts-check
// Filters, counts and sorts the rows that the page already has. It never makes markup from text.
//
// The filters choose roots. An element names the roots that it concerns by a key: the number of a set, and after a colon
// perhaps a lag. `chosenOf` gives the chosen ones among those, and every figure comes from that:
//   data-roots  hides it if there is none            data-size      shows how many there are
//   data-pick   narrows the page to them on a click  data-share     is as wide as they are many
//   data-goals  shows the range of their goals       data-versions  shows that of their versions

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
/** @type {(element: HTMLElement, text: string | number) => void} */
function show(element, text) {
  if (element.textContent !== String(text)) element.textContent = String(text);
}

/** @type {number[][]} Each set's rows of the grid. */
const sets = JSON.parse(textOf(control("sets")));
const versions = all("#all-versions > *").map((option) => option.textContent);
const modules = all("#module-paths > *").map((option) => ({ path: textOf(option), set: Number(option.dataset.set) }));
const LAGS = all("#lag > *").map((option) => option.getAttribute("value"));
const FINDING_FILTERS = ["severity", "rule", "fix"];
const FILTERS = ["path", "checkout", "provider", "lag", "text", ...FINDING_FILTERS];

const roots = all("#root-list > tr").map((row, number) => ({
  row,
  number,
  path: row.dataset.path?.toLowerCase() ?? "",
  lag: row.dataset.lag ?? "",
  cells: new Map(all(".cell", row).map((cell) => [cell.dataset.provider, cell])),
  errors: Number(row.dataset.errors),
  warnings: Number(row.dataset.warnings),
  needsPerson: Number(row.dataset.person) > 0,
}));
const findings = all("#finding-list > details").map((group) => ({
  group,
  text: `${textOf(group.querySelector(".message"))} ${group.dataset.rule} ${textOf(group.querySelector(".help"))}`,
  places: all("li", group).map((item) => ({ item, text: textOf(item), key: item.dataset.of })),
}));

/** @typedef {(typeof roots)[number]} Root */
/** @type {(root: Root) => string} The lag of the chosen provider, or else the worst. */
const lagOf = (root) => root.cells.get(control("provider").value)?.classList[1] ?? root.lag;
/** @type {Record<string, (a: Root, b: Root) => number>} */
const ORDERS = {
  path: () => 0,
  lag: (a, b) => LAGS.indexOf(lagOf(a)) - LAGS.indexOf(lagOf(b)),
  findings: (a, b) => b.errors - a.errors || b.warnings - a.warnings,
};

/** @type {Map<string, string>} The keys that have narrowed the page, each with its name. */
let picks = new Map();
/** @type {Map<HTMLElement, number>} How many items each list shows, if the reader has asked for more. */
const limits = new Map();

/** @type {(key: string) => Root[]} */
function rootsOf(key) {
  const [set, lag] = key.split(":");
  return (sets[Number(set)] ?? []).map((number) => roots[number]).filter((root) => !lag || lagOf(root) === lag);
}

/** @returns {(key: string | undefined) => Root[]} Those of a key's roots that the filters leave. */
function chooseRoots() {
  const provider = control("provider").value;
  const checkout = all("#checkout > :checked")[0].dataset.set;
  const within = [...picks.keys(), ...(checkout ? [checkout] : [])].map((key) => new Set(rootsOf(key)));
  // A shell completes a directory as `./NAME/`.
  for (const word of wordsIn("path").map((typed) => typed.replace(/^\.\/|\/$/g, ""))) {
    const runners = modules.filter(({ path }) => path.includes(word)).flatMap(({ set }) => rootsOf(String(set)));
    within.push(new Set([...runners, ...roots.filter(({ path }) => path.includes(word))]));
  }
  const isChosen = roots.map(
    (root) =>
      within.every((set) => set.has(root)) &&
      (!provider || root.cells.has(provider)) &&
      (!control("person").checked || root.needsPerson) &&
      admits("lag", lagOf(root)),
  );
  for (const { row, number } of roots) row.hidden = !isChosen[number];
  /** @type {Map<string, Root[]>} */
  const known = new Map();
  return (key = "") => {
    const chosen = known.get(key) ?? rootsOf(key).filter(({ number }) => isChosen[number]);
    known.set(key, chosen);
    return chosen;
  };
}

/** @param {(key: string | undefined) => Root[]} chosenOf */
function showFigures(chosenOf) {
  for (const element of all("[data-roots]")) {
    const { roots, provider } = element.dataset;
    element.hidden = chosenOf(roots).length === 0 || (provider !== undefined && !admits("provider", provider));
  }
  for (const element of all("[data-size]")) show(element, chosenOf(element.dataset.size).length);
  for (const element of all("[data-share]")) {
    const share = chosenOf(element.dataset.share).length;
    element.style.flexGrow = String(share);
    element.hidden = share === 0;
  }
  for (const element of all("[data-versions], [data-goals]")) {
    const { versions: ofVersions, goals } = element.dataset;
    const provider = element.closest("li")?.dataset.provider;
    const cells = chosenOf(ofVersions ?? goals).map((root) => root.cells.get(provider));
    const ranks = cells.map((cell) => cell?.dataset.ranks?.split(",")[goals ? 1 : 0]).filter(Boolean);
    const sorted = ranks.map(Number).sort((a, b) => a - b);
    show(element, [...new Set([...sorted.slice(0, 1), ...sorted.slice(-1)])].map((rank) => versions[rank]).join(" – "));
  }
  for (const list of all(".few")) {
    const left = all(".line:not([hidden])", list);
    left.forEach((line, number) => line.classList.toggle("beyond", number >= 3));
    show(all(":scope > small", list)[0], left.length > 3 ? `and ${left.length - 3} more` : "");
  }
}

/**
 * @param {(key: string | undefined) => Root[]} chosenOf
 * @returns {number} How many are left.
 */
function filterFindings(chosenOf) {
  const words = wordsIn("text");
  /** @type {Map<string, number>} By `FILTER=VALUE`, how many there would be with that choice. */
  const counts = new Map();
  let total = 0;
  for (const { group, text, places } of findings) {
    const missing = words.filter((word) => !text.includes(word));
    for (const { item, text, key } of places) {
      // What concerns the whole run stays, whichever roots are chosen.
      item.hidden = (key !== undefined && chosenOf(key).length === 0) || !missing.every((word) => text.includes(word));
    }
    const left = places.filter(({ item }) => !item.hidden).length;
    const against = FINDING_FILTERS.filter((id) => !admits(id, group.dataset[id]));
    for (const id of FINDING_FILTERS.filter((id) => against.every((other) => other === id))) {
      const choice = `${id}=${group.dataset[id]}`;
      counts.set(choice, (counts.get(choice) ?? 0) + left);
    }
    group.hidden = left === 0 || against.length > 0;
    total += group.hidden ? 0 : left;
    show(all("summary > .times", group)[0], left);
  }
  for (const option of all("#rule > [data-name]")) {
    const { name } = option.dataset;
    show(option, `${name} (${counts.get(`rule=${name}`) ?? 0})`);
  }
  for (const button of all("[data-filter]")) {
    const count = counts.get(button.dataset.filter ?? "") ?? 0;
    show(all("b", button)[0], count);
    for (const noun of all("[data-noun]", button)) show(noun, `${noun.dataset.noun}${count === 1 ? "" : "s"}`);
  }
  return total;
}

/**
 * Lets the browser lay out only the first items of a list, which keeps a large page quick.
 * @param {HTMLElement} pager
 * @param {Element} [kept] If it is in the list, a page of items from it on is shown.
 */
function paginate(pager, kept) {
  const items = all(`#${pager.dataset.list} > *`);
  const left = items.filter((item) => !item.hidden);
  const page = Number(pager.dataset.page);
  const limit = Math.max(limits.get(pager) ?? page, left.findIndex((item) => item === kept) + page);
  const shown = new Set(left.slice(0, limit));
  for (const item of items) item.classList.toggle("shown", shown.has(item));
  const [label, button] = all("*", pager);
  button.hidden = left.length <= limit;
  pager.classList.toggle("partial", !button.hidden);
  show(label, left.length === 0 ? `${pager.dataset.nothing}` : button.hidden ? "" : `${limit} of ${left.length}`);
  button.onclick = () => {
    limits.set(pager, limit * 4);
    paginate(pager);
    left[limit].tabIndex = -1;
    left[limit].focus({ preventScroll: true });
  };
}

/** @returns {HTMLElement[]} What the reader sees at the top: the first row there, and then its section. */
function readersPlace() {
  const top = Math.max(all(".toolbar")[0].getBoundingClientRect().bottom, 0);
  /** @type {(element: HTMLElement) => boolean} */
  const reachesBelow = (element) => element.getBoundingClientRect().bottom > top;
  const section = scrollY > 0 ? all("section").find(reachesBelow) : undefined;
  if (!section) return [];
  const isBegun = section.getBoundingClientRect().top < top;
  // A row in a box that scrolls by itself can stay where it is without moving the heading above it.
  /** @type {(row: HTMLElement) => boolean} */
  const isSeen = (row) => reachesBelow(row) && (row.closest(".scroll") ? topInBox(row) + row.offsetHeight > 0 : isBegun);
  return [...all(".shown", section).filter(isSeen).slice(0, 1), section];
}

/** @param {HTMLElement} element @returns {number} How far it is below the top of the box that it scrolls in. */
function topInBox(element) {
  return element.getBoundingClientRect().top - (element.closest(".scroll") ?? element).getBoundingClientRect().top;
}

function update() {
  const place = readersPlace().map((it) => ({ element: it, top: it.getBoundingClientRect().top, inBox: topInBox(it) }));
  const chosenOf = chooseRoots();
  showFigures(chosenOf);
  const places = filterFindings(chosenOf);
  for (const pager of all(".pager")) paginate(pager, place[0]?.element);

  const count = roots.filter(({ row }) => !row.hidden).length;
  control("status").value = `Roots: ${count} of ${roots.length}. Findings: ${places}.`;
  show(control("chosen"), count < roots.length ? `${count} of ` : "");
  for (const label of all("#of-all")) label.hidden = count === roots.length;
  control("root-list").classList.toggle("single", count === 1);
  const chip = (/** @type {[string, string]} */ [key, name]) => {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: `${name} ✕` });
    button.dataset.drop = key;
    return button;
  };
  control("picked").replaceChildren(...[...picks].map(chip));
  control("clear").hidden = picks.size === 0 && !control("person").checked && FILTERS.every((id) => !control(id).value);
  const anchor = place.find(({ element }) => element.checkVisibility());
  if (!anchor) return;
  anchor.element.closest(".scroll")?.scrollBy(0, topInBox(anchor.element) - anchor.inBox);
  scrollBy(0, anchor.element.getBoundingClientRect().top - anchor.top);
}

function sort() {
  const order = ORDERS[control("order").value];
  control("root-list").append(...[...roots].sort(order).map(({ row }) => row));
}

/** @type {string | undefined} The search that is being typed, whose letters share one entry of the history. */
let typing;

/** @param {string} [search] The id of the search field, if that has changed. */
function changed(search) {
  const address = new URLSearchParams(FILTERS.map((id) => [id, control(id).value]).filter(([, value]) => value));
  if (control("person").checked) address.set("person", "1");
  if (control("order").value !== "path") address.set("order", control("order").value);
  for (const [key, name] of picks) address.append("pick", `${key} ${name}`);
  history[search && search === typing ? "replaceState" : "pushState"](null, "", `#${address}`);
  typing = search;
  update();
}

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const id of [...FILTERS, "order"]) control(id).value = address.get(id) ?? "";
  for (const select of document.querySelectorAll("select")) select.selectedIndex = Math.max(select.selectedIndex, 0);
  control("person").checked = address.has("person");
  picks = new Map(address.getAll("pick").map((pick) => [pick.split(" ")[0], pick.slice(pick.indexOf(" ") + 1)]));
  typing = undefined;
  sort();
  update();
}

function clear() {
  for (const id of FILTERS) control(id).value = "";
  control("person").checked = false;
  picks.clear();
  changed();
}

/** @param {HTMLElement} button */
function press(button) {
  const { pick, drop, filter } = button.dataset;
  const [id, value] = filter?.split("=") ?? [];
  if (pick) picks.set(pick, button.title);
  if (drop) picks.delete(drop);
  if (filter) control(id).value = value;
  if (button.id === "clear") clear();
  else if (pick || drop || filter) changed();
  if (filter) control("findings").scrollIntoView();
  if (!button.checkVisibility()) control("path").focus({ preventScroll: true });
}

document.addEventListener("input", ({ target }) => {
  if (target === control("open")) {
    for (const { group } of findings) group.toggleAttribute("open", control("open").checked);
    return;
  }
  if (target === control("order") || (target === control("provider") && control("order").value === "lag")) sort();
  changed(["path", "text"].find((id) => target === control(id)));
});
document.addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target.closest("button, nav a") : null;
  if (target instanceof HTMLButtonElement) press(target);
  if (target instanceof HTMLAnchorElement) {
    // The address holds the filters.
    event.preventDefault();
    const heading = control(target.hash.slice(1));
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    heading.scrollIntoView();
  }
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
window.addEventListener("pageshow", readAddress);
window.addEventListener("popstate", readAddress);
