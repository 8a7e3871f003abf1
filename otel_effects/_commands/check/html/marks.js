"use strict";
// Marks findings right or wrong, keeps the marks in the browser, and saves and loads the file that marks.py reads.
document.body.classList.add("has-script");
const byId = (id) => document.getElementById(id);
const counted = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

if (byId("marking")) {
  const MARKS = ["right", "wrong"];
  const STORE = `otel-effects-marks:${location.pathname}`;
  // The marks that --marks gave, in the form of a file.
  const given = JSON.parse(byId("marking").dataset.marks);
  const [marker] = Object.keys(given);
  const cards = [...document.querySelectorAll(".finding")];
  // For each id, the mark that was given and the one that took its place. An empty mark is none.
  let changes = {};
  let isKept = true;

  function recall() {
    try {
      if (isKept) changes = JSON.parse(localStorage.getItem(STORE)) ?? {};
    } catch {
      isKept = false;
    }
  }

  function current() {
    const marks = { ...given.marks };
    for (const [id, [was, now]] of Object.entries(changes)) {
      // If the page has since been written with another mark, that one is the newer.
      if (was === (given.marks[id] ?? "")) marks[id] = now;
    }
    return Object.fromEntries(Object.entries(marks).filter(([, mark]) => mark).sort());
  }

  function change(marks) {
    recall(); // another tab may have marked some
    for (const [id, mark] of Object.entries(marks)) changes[id] = [given.marks[id] ?? "", mark];
    try {
      localStorage.setItem(STORE, JSON.stringify(changes));
    } catch {
      isKept = false;
    }
    draw();
  }

  function draw() {
    const marks = current();
    for (const card of cards) {
      const mark = marks[card.dataset.id] ?? "unmarked";
      if (card.dataset.mark === mark) continue;
      card.dataset.mark = mark;
      for (const button of card.querySelectorAll(".mark button")) button.setAttribute("aria-pressed", button.value === mark);
    }
    const all = Object.values(marks);
    const tally = MARKS.map((mark) => `${all.filter((each) => each === mark).length.toLocaleString("en")} ${mark}`);
    const warning = isKept ? "" : ". This browser will not keep them, so save before you leave";
    byId("marked").textContent = all.length ? `Marked ${tally.join(", ")}${warning}` : "None marked";
    byId("save").disabled = !all.length;
  }

  function marksIn(text) {
    const file = JSON.parse(text);
    if (!file?.[marker] || !file.marks) throw new Error("it is not a marks file");
    if (Number(file[marker]) !== given[marker]) throw new Error("it is from a later release of otel-effects");
    const marks = Object.entries(file.marks).filter(([, mark]) => mark !== null);
    if (!marks.every(([id, mark]) => /^[0-9a-f]{16}$/.test(id) && MARKS.includes(mark))) {
      throw new Error('each mark must be a finding\'s id with "right" or "wrong"');
    }
    return Object.fromEntries(marks);
  }

  byId("lists").addEventListener("click", ({ target }) => {
    if (!target.matches(".mark button")) return;
    const { id, mark } = target.closest(".finding").dataset;
    change({ [id]: mark === target.value ? "" : target.value });
  });
  byId("lists").addEventListener("keydown", (event) => {
    const card = event.target.closest(".finding");
    const mark = MARKS.find((each) => each[0] === event.key.toLowerCase());
    if (!card || !mark || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    change({ [card.dataset.id]: mark });
    let next = card.nextElementSibling;
    while (next?.hidden) next = next.nextElementSibling;
    next?.querySelector(".mark button").focus({ preventScroll: true });
    next?.scrollIntoView();
  });
  byId("save").addEventListener("click", () => {
    const text = JSON.stringify({ ...given, marks: current() }, null, 2) + "\n";
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: "otel-effects-marks.json" }).click();
  });
  byId("load").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", async ({ target }) => {
    const [file] = target.files;
    if (!file) return;
    try {
      const marks = marksIn(await file.text());
      change(marks);
      const here = cards.filter((card) => card.dataset.id in marks).length;
      byId("loaded").textContent = `Loaded ${counted(Object.keys(marks).length, "mark")}, ${here} of them for this page.`;
    } catch (error) {
      const cause = error instanceof SyntaxError ? "it is not one JSON object" : error.message;
      byId("loaded").textContent = `${file.name} was not loaded: ${cause}.`;
    }
    target.value = "";
  });
  addEventListener("storage", () => {
    recall();
    draw();
  });
  recall();
  draw();
}
