"use strict";
// A decision is a label by a file's path. An empty label drops the file.

const state = JSON.parse(document.getElementById("state").textContent);
const storageKey = `craug-${state.key}`;
const formula = new RegExp(`^${state.formula}`);
const cards = new Map(
  [...document.querySelectorAll(".card")].map((card) => [card, JSON.parse(card.dataset.card)]),
);
let decisions = new Map(state.decided);
let canRemember = true;

function recall() {
  try {
    const stored = localStorage.getItem(storageKey);
    if (stored) decisions = new Map(JSON.parse(stored));
  } catch {
    canRemember = false;
  }
}

function decide(card, label) {
  const { path } = cards.get(card);
  if (canRemember) recall(); // Another tab may have decided something meanwhile.
  if (label === undefined) decisions.delete(path);
  else decisions.set(path, label);
  try {
    localStorage.setItem(storageKey, JSON.stringify([...decisions]));
  } catch {
    canRemember = false;
  }
  show(path);
}

function show(onlyPath) {
  for (const [card, { path, label }] of cards) {
    if (onlyPath !== undefined && path !== onlyPath) continue;
    const decision = decisions.get(path);
    const kind = decision === undefined ? "" : !decision ? "dropped" : decision === label ? "kept" : "relabelled";
    for (const name of ["kept", "relabelled", "dropped"]) card.classList.toggle(name, name === kind);
    const name = decision === ";" ? "nothing" : decision;
    card.querySelector("output").textContent = kind === "relabelled" ? `now ${name}` : kind;
  }
  const warning = canRemember ? "" : " This browser cannot remember them, so save before you leave.";
  document.getElementById("count").textContent = `${decisions.size} decided.${warning}`;
}

function classesOf(card) {
  const { path, label } = cards.get(card);
  return new Set((decisions.get(path) ?? label).split(";").filter(Boolean));
}

// A list of every class on every card would make a large page slow.
function fillChoices(card) {
  const select = card.querySelector("select");
  const has = classesOf(card);
  const title = (name) => (state.several ? `${has.has(name) ? "remove" : "add"} ${name}` : name);
  const options = state.classes.map((name) => new Option(title(name), name));
  select.replaceChildren(select.options[0], ...options);
  select.value = "";
}

function relabel(card) {
  const select = card.querySelector("select");
  if (!select.value) return;
  if (state.several) {
    const has = classesOf(card);
    if (!has.delete(select.value)) has.add(select.value);
    decide(card, [...has].sort().join(";") || ";");
  } else {
    decide(card, select.value);
  }
  fillChoices(card);
  card.focus();
}

function save() {
  const cell = (text) => `"${(formula.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const lines = ["path,label", ...[...decisions].map((row) => row.map(cell).join(","))];
  const link = document.createElement("a");
  // The byte-order mark makes Excel read it as UTF-8.
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\n")}\n`], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
}

function move(card, step) {
  const all = [...cards.keys()];
  all[all.indexOf(card) + step]?.focus();
}

const labelFor = {
  keep: (card) => cards.get(card).label,
  accept: (card) => cards.get(card).predicted,
  drop: () => "",
  undo: () => undefined,
};

function press(card, name) {
  if (!card.querySelector(`button[name=${name}]`)) return;
  decide(card, labelFor[name](card));
  if (name !== "undo") move(card, 1);
}

const keys = {
  arrowleft: (card) => move(card, -1),
  arrowright: (card) => move(card, 1),
  k: (card) => press(card, "keep"),
  a: (card) => press(card, "accept"),
  d: (card) => press(card, "drop"),
  u: (card) => press(card, "undo"),
  r: (card) => card.querySelector("select").focus(),
  p: (card) => card.querySelector("audio")?.play(),
  s: save,
};

// On a closed list every key changes the value, so from the keyboard only Enter decides.
let isTyping = false;

document.addEventListener("keydown", (event) => {
  const card = event.target.closest(".card");
  if (!card || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("select")) {
    isTyping = true;
    if (event.key === "Escape") card.focus();
    if (event.key === "Enter" && event.target.value) {
      event.preventDefault();
      relabel(card);
    }
  } else if (Object.hasOwn(keys, event.key.toLowerCase())) {
    event.preventDefault();
    keys[event.key.toLowerCase()](card);
  }
});
document.addEventListener("keyup", () => (isTyping = false));
document.addEventListener("change", (event) => isTyping || relabel(event.target.closest(".card")));
document.addEventListener("focusin", (event) => {
  if (event.target.matches(".card select")) fillChoices(event.target.closest(".card"));
});
document.addEventListener("click", (event) => {
  if (event.target.id === "save") save();
  else if (event.target.matches(".card button")) press(event.target.closest(".card"), event.target.name);
});

recall();
show();
