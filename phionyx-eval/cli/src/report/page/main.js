// The summary, the filters and the list of tests.

const STATUSES = ["pass", "uncertain", "fail", "invalid", "error", "unavailable"];
const narrow = matchMedia("(max-width: 60rem)");
const filter = { words: [], statuses: new Set(), missesOnly: false };
const allRuns = report.tests.flatMap((test) => test.cases.flatMap((item) => item.runs));
let selectedRow = null;

function chainBanner(chain, place) {
  const [file, notes] = extras.chains[place];
  if (!chain.ok) {
    const where = chain.fault.line === null ? file : `${file}, line ${chain.fault.line}`;
    const title = html("strong", {}, "✕ Verification failed");
    return html(
      "div.chain.broken",
      { role: "alert" },
      title,
      html("span", {}, `${where}: ${chain.fault.problem}`),
    );
  }
  const hash = (label, value) => html("span.hash", { title: value }, `${label} `, html("code", {}, value));
  return html(
    `div.chain.${sound ? "good" : "plain"}`,
    {},
    html("strong", {}, "✓ Chain verified"),
    html("span", { title: file }, count(chain.envelopes, "envelope")),
    hash("signer", chain.signer),
    hash("head", chain.head),
    notes.map((note) => html("span.caveat", {}, note)),
  );
}

function drawSummary() {
  fill(byId("chains"), {}, report.chains.map(chainBanner));
  fill(byId("headline"), {}, [
    badge(sound ? toneOfState(report.state) : "bad", report.state),
    sentence(report.headline),
  ]);
  const others = report.problems.filter((problem) => problem !== report.headline);
  fill(
    byId("problems"),
    {},
    others.map((problem) => html("li", {}, problem)),
  );
  byId("top").hidden = byId("tools").hidden = false;
  if (!sound) return;
  const fact = ([label, line]) => [html("dt", {}, label), html("dd", {}, line)];
  fill(byId("facts"), {}, extras.facts.map(fact));
  for (const tone of ["bad", "near", "trouble", "good"]) {
    const runs = allRuns.filter((run) => toneOfRun(run) === tone).length;
    if (runs)
      byId("shares").append(html(`span.${tone}`, { style: `flex-grow: ${runs}`, title: count(runs, "run") }));
  }
}

function drawFilters() {
  const chip = (label, number, set) => {
    const click = ({ currentTarget: button }) => {
      const pressed = button.getAttribute("aria-pressed") !== "true";
      button.setAttribute("aria-pressed", pressed);
      set(pressed);
      drawTests();
    };
    return (
      number && html("button.chip", { click, "aria-pressed": false }, label, html("b", {}, String(number)))
    );
  };
  const misses = report.tests.flatMap((test) => test.cases).filter((item) => item.expected === false);
  const statusChip = (status) =>
    chip(status, allRuns.filter((run) => run.status === status).length, (on) =>
      on ? filter.statuses.add(status) : filter.statuses.delete(status),
    );
  fill(byId("filters"), {}, [
    chip("missed", misses.length, (on) => (filter.missesOnly = on)),
    STATUSES.map(statusChip),
  ]);
}

/** All of a case's text in lower case, worked out on the first search. */
function haystack(test, item) {
  const texts = (run) => {
    const { evidence, task, scores } = details[run.record];
    return [run.claim, run.reason, evidence, task, ...scores.map((each) => each.rationale)];
  };
  return (item.haystack ??= [test.test, item.id, ...item.runs.flatMap(texts)].join("\n").toLowerCase());
}

function matches(test, item) {
  return (
    !(filter.missesOnly && item.expected) &&
    (!filter.statuses.size || item.runs.some((run) => filter.statuses.has(run.status))) &&
    filter.words.every((word) => haystack(test, item).includes(word))
  );
}

/** On a narrow screen the case opens under its row, and otherwise beside the list. */
function placeDetail() {
  if (narrow.matches && selectedRow) selectedRow.after(byId("detail"));
  else byId("side").append(byId("detail"));
}

function select(row) {
  selectedRow?.removeAttribute("aria-current");
  selectedRow = row;
  row?.setAttribute("aria-current", true);
  byId("detail").hidden = !row;
  placeDetail();
}

function caseRow(test, item) {
  const telling = item.runs[item.telling_run];
  const run = [telling, ...item.runs].find((each) => filter.statuses.has(each.status)) ?? telling;
  const open = ({ currentTarget: row, isTrusted }) => {
    if (narrow.matches && row === selectedRow) return select(null);
    select(row);
    showDetail(test, item, run);
    if (isTrusted) row.scrollIntoView({ block: "nearest" });
  };
  const good = item.runs.filter((each) => each.expected).length;
  const row = html(
    "button.case",
    { click: open },
    runBadge(run),
    html("span.number", {}, decimal(run.score)),
    (test.cases.length > 1 || item.id !== "1") && html("span.id", {}, item.id.slice(0, 200)),
    html("span.text", {}, (run.claim || run.reason).slice(0, 200)),
    sound && item.runs.length > 1 && html("span.number", {}, `${good} of ${item.runs.length}`),
  );
  return html("li", {}, row);
}

function rateNote(test) {
  if (!sound) return count(test.cases.length, "case");
  const facts = [
    `${test.expected} of ${test.cases.length} as expected`,
    test.cases.length > 1 && `${percent(test.policy.min_pass_rate)} needed`,
    test.policy.expect === "fail" && "expects fail",
  ];
  return facts.filter(Boolean).join(" · ");
}

function testNote(test) {
  const interval =
    sound && test.cases.length > 1 && `95% interval ${test.interval.map(percent).join(" to ")}`;
  const facts = [sentence(test.headline), interval, test.file && `${test.file}:${test.line}`];
  return html("p.note", {}, facts.filter(Boolean).join(" · "));
}

function testCard({ test, cases }, open) {
  const [, path, own] = test.test.match(/^(\S*::)?(.*)$/s);
  const heading = html("h2", {}, html("span.path", {}, path), own);
  const name = html("span.title", {}, heading, html("span.note", {}, rateNote(test)));
  const summary = html("summary", {}, badge(toneOfState(test.state), test.state), name, plot(test));
  const card = html("details.test", {}, summary);
  const drawCases = () => {
    if (card.children.length > 1) return;
    const misses = cases.filter((item) => item.expected === false);
    const ordered = misses.concat(cases.filter((item) => item.expected !== false));
    const first = ordered.length <= 10 ? 10 : Math.min(misses.length || 8, 8);
    card.append(
      testNote(test),
      paged(html("ul"), ordered, first, "case", (item) => caseRow(test, item)),
    );
  };
  card.addEventListener("toggle", drawCases);
  if (open) drawCases();
  card.open = open;
  return card;
}

function ungatedCard() {
  const row = ({ status, score, rubric, reason, line }) =>
    html(
      "li.loose",
      {},
      runBadge({ status, expected: status === "pass" }),
      html("span.number", {}, decimal(score)),
      html("span", {}, `Line ${line}, ${rubric}: ${reason}`),
    );
  const title = html("summary", {}, html("span.title", {}, html("h2", {}, "Judgments outside any test")));
  return html("details.test", { open: "" }, title, paged(html("ul"), report.ungated, 20, "judgment", row));
}

function drawTests() {
  select(null);
  const filtering = filter.words.length > 0 || filter.statuses.size > 0 || filter.missesOnly;
  const found = report.tests
    .map((test) => ({ test, cases: test.cases.filter((item) => matches(test, item)) }))
    .filter(({ cases }) => cases.length);
  const card = (each) =>
    testCard(each, filtering || each === found[0] || (sound && each.test.state !== "green"));
  const list = byId("tests");
  list.replaceChildren();
  paged(list, found, 50, "test", card);
  if (!filtering && report.ungated.length) list.append(ungatedCard());
  if (filtering && !found.length) list.append(html("p.empty", {}, "No case matches."));
  const cases = found.reduce((sum, each) => sum + each.cases.length, 0);
  byId("found").textContent = `${count(cases, "case")} in ${count(found.length, "test")}`;
  list.querySelector(".case")?.click();
}

/** `/` goes to the search box. Arrows, or j and k, walk through tests and cases. */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target === byId("search");
  if (event.key === "/" && !typing) {
    event.preventDefault();
    return byId("search").focus();
  }
  const stops = [
    ...document.querySelectorAll(".test > summary, .test[open] .case, ul > .more, #tests > .more"),
  ];
  const inList = stops.includes(event.target);
  const arrows = inList || typing ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = arrows[event.key] ?? (typing ? undefined : { j: 1, k: -1 }[event.key]);
  const next = step && stops[stops.indexOf(inList ? event.target : typing ? null : selectedRow) + step];
  if (!next) return;
  event.preventDefault();
  if (next.matches(".case") && next !== selectedRow) next.click();
  next.focus();
}

drawSummary();
drawFilters();
drawTests();
narrow.addEventListener("change", placeDetail);
document.addEventListener("keydown", onKey);
byId("search").addEventListener("input", ({ target }) => {
  filter.words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
  drawTests();
});
