// The page's data, and small builders. Users' text only ever becomes a text node or an attribute's value.

const byId = (id) => document.getElementById(id);
const [report, details, extras] = ["report", "details", "extras"].map((name) =>
  JSON.parse(byId(`${name}-data`).textContent),
);
const sound = report.state !== "unverified";

/** Spells out control and direction characters, which would hide or reorder text. */
function printable(text) {
  const steering = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return text.replaceAll("\r\n", "\n").replace(steering, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) {
    if (child) node.append(typeof child === "string" ? printable(child) : child);
  }
  return node;
}

/** `html("p.note", {title}, "text", child)`. Empty children are left out, and functions are listeners. */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(share * 1000) / 10}%`;
const decimal = (score) => (score === null ? "–" : score.toFixed(2));
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const spaced = (name) => name.replaceAll("_", " ");

/** Colour says whether the test wanted the verdict. Nothing from an unverified chain has any. */
function toneOfRun(run) {
  if (!sound) return "plain";
  if (run.expected) return "good";
  return { uncertain: "near", error: "trouble", unavailable: "trouble" }[run.status] ?? "bad";
}

function toneOfState(state) {
  return { green: "good", judge_trouble: "trouble", unverified: "plain" }[state] ?? "bad";
}

const badge = (tone, word) => html(`span.badge.${tone}`, {}, spaced(word));
const runBadge = (run) => badge(toneOfRun(run), sound ? run.status : `${run.status}?`);

/** Shows the `first` of `items` in `parent`, with a button for more, so that no list is ever long. */
function paged(parent, items, first, noun, draw) {
  let shown = 0;
  const more = html("button.more", { click: () => show(100).querySelector("button, summary")?.focus() });
  function show(number) {
    const nodes = items.slice(shown, shown + number).map(draw);
    shown += nodes.length;
    more.before(...nodes);
    more.textContent = `${count(items.length - shown, `more ${noun}`)}…`;
    if (shown === items.length) more.remove();
    return nodes[0];
  }
  parent.append(more);
  show(first);
  return parent;
}
