// Filters the lists. The address holds the filters, as #lists?kind=lost_write, and the form only shows them.
if (byId("filters")) {
  const form = byId("filters");
  const PREFIX = "#lists?";
  const FIRST = 3;
  const MORE = 25;
  const fields = [...form.elements].filter((field) => field.name);
  const choices = fields.filter((field) => field.tagName === "SELECT").map((field) => field.name);
  const groups = [...document.querySelectorAll(".like")].map((element) => ({
    element,
    cards: [...element.querySelectorAll(".card")].map(described),
    limit: FIRST,
  }));
  const all = groups.flatMap((group) => group.cards);
  // The kinds take turns, so that a reader who stops early has marked some of each.
  const sample = all.filter(({ card }) => "sample" in card.dataset).sort((a, b) => a.card.dataset.sample - b.card.dataset.sample);
  let isSampling = false;
  let isTyping = false;

  function described(card) {
    const parts = card.querySelectorAll("h4, time, strong, q, code, dd, bdi");
    const tools = [card, ...card.querySelectorAll("[data-tool]")].map((each) => each.dataset.tool);
    return { card, tools, text: [...parts].map((part) => part.textContent).join(" ").toLowerCase() };
  }

  function matcher(filters) {
    const words = (filters.get("text") ?? "").toLowerCase().split(/\s+/);
    const chosen = choices.filter((name) => filters.get(name));
    return ({ card, tools, text }) =>
      chosen.every((name) => (name === "tool" ? tools : [card.dataset[name]]).includes(filters.get(name))) &&
      ["critical", "sample"].every((name) => !filters.get(name) || name in card.dataset) &&
      words.every((word) => text.includes(word));
  }

  function arrange(wantsSample) {
    if (wantsSample === isSampling) return;
    isSampling = wantsSample;
    if (isSampling) {
      byId("sample").lastElementChild.append(...sample.map(({ card }) => card));
    } else {
      for (const { element, cards } of groups) element.querySelector(".cards").append(...cards.map(({ card }) => card));
    }
    // A finding cannot be judged without what was asked and said.
    for (const { card } of sample) card.querySelector(".said")?.toggleAttribute("open", isSampling);
  }

  function drawGroup({ element, cards, matches, limit }) {
    const showing = new Set(isSampling ? matches : matches.slice(0, limit));
    for (const each of cards) each.card.hidden = !showing.has(each);
    element.hidden = isSampling || !matches.length;
    element.querySelector(".matching").textContent = matches.length < cards.length ? `${matches.length} match` : "";
    const more = element.querySelector(".more");
    more.hidden = matches.length <= limit;
    more.textContent = `Show ${Math.min(matches.length - limit, MORE)} more`;
  }

  function show(filters) {
    const isMatch = matcher(filters);
    arrange(Boolean(filters.get("sample")));
    for (const group of groups) Object.assign(group, { matches: group.cards.filter(isMatch), limit: FIRST });
    groups.forEach(drawGroup);
    const found = groups.filter((group) => group.matches.length);
    // A few groups are opened. Many are easier to take in as a list.
    for (const { element } of groups) element.open = found.length <= 3;
    for (const section of document.querySelectorAll("#findings, #turns")) {
      section.hidden = !section.querySelector(".like:not([hidden])");
    }
    const matches = found.reduce((sum, group) => sum + group.matches.length, 0);
    byId("sample").hidden = !isSampling || !matches;
    byId("none").hidden = matches > 0;
    byId("count").textContent = [matches, all.length].map((n) => n.toLocaleString("en")).join(" of ");
  }

  function followTheAddress() {
    const filters = new URLSearchParams(location.hash.startsWith(PREFIX) ? location.hash.slice(PREFIX.length) : "");
    for (const field of fields) {
      const value = filters.get(field.name) ?? "";
      // A link may name what this page lacks. That must match nothing, and not everything.
      if (field.options && ![...field.options].some((option) => option.value === value)) {
        field.add(new Option(`${value} (0)`, value));
        field.hidden = false;
      }
      if (field.type === "checkbox") field.checked = Boolean(value);
      else field.value = value;
    }
    isTyping = false;
    show(filters);
    if (location.hash.startsWith(PREFIX)) byId("lists").scrollIntoView();
  }

  function followTheForm({ target }) {
    const filters = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    // A word that is typed is one step for the back button.
    const isText = target.name === "text";
    history[isTyping && isText ? "replaceState" : "pushState"](null, "", PREFIX + filters);
    isTyping = isText;
    show(filters);
    if (byId("lists").getBoundingClientRect().top < 0) byId("lists").scrollIntoView();
  }

  form.addEventListener("input", followTheForm);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The fields are cleared only after this event.
  form.addEventListener("reset", (event) => setTimeout(followTheForm, 0, event));
  for (const group of groups) {
    group.element.querySelector(".more").addEventListener("click", () => {
      const next = group.matches[group.limit].card;
      group.limit += MORE;
      drawGroup(group);
      next.tabIndex = -1;
      next.focus();
    });
  }
  document.addEventListener("click", ({ target }) => {
    // The keyboard goes on from the lists, and not from the link that led there.
    if (target.closest(`a[href^="${PREFIX}"]`)) setTimeout(() => form.focus({ preventScroll: true }));
  });
  form.tabIndex = -1;
  addEventListener("popstate", () => {
    followTheAddress();
    // The browser could not go to a section that the last filters hid.
    byId(location.hash.slice(1))?.scrollIntoView();
  });
  followTheAddress();
}
