"use strict";
const form = document.getElementById("filters");
if (form) {
  const PAGE = 25;
  const CHOICES = ["kind", "tool", "agent", "group"].filter((name) => form.elements[name]);
  const more = document.getElementById("more");
  const cards = [...document.querySelectorAll(".finding")].map((card) => ({ card, text: searchable(card) }));
  let limit = PAGE;

  function searchable(card) {
    const parts = card.querySelectorAll("h3, time, strong, q, code, dd, bdi");
    return [...parts].map((part) => part.textContent).join(" ").toLowerCase();
  }

  function show() {
    const { text, critical } = form.elements;
    const words = text.value.toLowerCase().split(/\s+/);
    const chosen = CHOICES.filter((name) => form.elements[name].selectedIndex !== 0);
    let matches = 0;
    for (const each of cards) {
      const isMatch =
        chosen.every((name) => each.card.dataset[name] === form.elements[name].value) &&
        (!critical.checked || "critical" in each.card.dataset) &&
        words.every((word) => each.text.includes(word));
      matches += isMatch;
      each.card.hidden = !isMatch || matches > limit;
    }
    document.getElementById("count").textContent = [matches, cards.length].map((n) => n.toLocaleString("en")).join(" of ");
    document.getElementById("none").hidden = matches > 0;
    more.hidden = matches <= limit;
  }

  function showFromTheTop() {
    limit = PAGE;
    show();
  }

  form.addEventListener("input", showFromTheTop);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The fields are cleared only after this event.
  form.addEventListener("reset", () => setTimeout(showFromTheTop));
  more.addEventListener("click", () => {
    limit += 4 * PAGE;
    show();
  });
  for (const link of document.querySelectorAll("a[href='#findings']")) {
    link.addEventListener("click", () => {
      form.reset();
      for (const name of CHOICES) {
        if (name in link.dataset) form.elements[name].value = link.dataset[name];
      }
      showFromTheTop();
    });
  }
  form.hidden = false;
  show();
}
