// One run of one case, in full.

/** Longer text is laid out only on request: a browser takes seconds over megabytes. */
const TEXT_AT_FIRST = 20000;

function block(text) {
  const node = html("pre", { tabindex: 0 }, text.slice(0, TEXT_AT_FIRST));
  const showAll = () => node.replaceChildren(printable(text));
  const rest = `Show all ${count(text.length, "character")}`;
  return fill(node, {}, [text.length > TEXT_AT_FIRST && html("button.more", { click: showAll }, rest)]);
}

const prose = (text, kind = "prose") => (text.length > 2000 ? block(text) : html(`p.${kind}`, {}, text));
const advice = (step) =>
  html(
    "p.why",
    {},
    step.split("`").map((text, at) => (at % 2 ? html("code", {}, text) : text)),
  );
const part = (title, ...content) => html("section", {}, html("h3", {}, title), content);

function folded(title, text) {
  const fold = html("details.fold", {}, html("summary", {}, title));
  fold.addEventListener("toggle", () => fold.append(block(text())), { once: true });
  return fold;
}

function exactPrompt(run, detail) {
  const words = (piece) => {
    if (typeof piece === "number") return extras.paragraphs[piece];
    if (typeof piece === "string") return piece;
    return (piece.field === "claim" ? run.claim : detail[piece.field]) ?? "";
  };
  return detail.prompt.map(words).join("");
}

function criterion({ criterion: name, score, rationale }, run, [least, most]) {
  const level = html("span");
  level.style.width = percent((score - least) / (most - least));
  return html(
    "div.criterion",
    {},
    html("span.name", {}, spaced(name)),
    html(`span.meter.${toneOfRun(run)}`, { "aria-hidden": true }, level),
    html("span.number", {}, `${score} of ${most}`),
    rationale && rationale !== run.reason && prose(rationale, "why"),
  );
}

function voteLine(vote, several) {
  const { usage, cost, currency } = vote;
  const facts = [
    `${vote.provider} (${vote.served_model ?? vote.model})`,
    several && (vote.score === null ? "no vote" : `score ${decimal(vote.score)}`),
    vote.replayed ? "replayed" : `${count(vote.calls, "call")}, ${vote.latency_ms} ms`,
    usage && count(usage.input_tokens + usage.output_tokens, "token"),
    cost !== null && `${Number(cost.toPrecision(3))} ${currency ?? ""}`,
  ];
  return html("p.note", {}, facts.filter(Boolean).join(" · "));
}

function replies(votes) {
  return votes.flatMap((vote, place) => {
    const of = votes.length > 1 ? ` of vote ${place + 1}` : "";
    return [
      vote.rejected_reply && folded(`Refused reply${of}`, () => vote.rejected_reply),
      vote.reply !== null && folded(`Raw reply${of}`, () => vote.reply),
    ];
  });
}

function runPicker(test, item, shown) {
  const pick = (run) => () => {
    showDetail(test, item, run);
    byId("detail").querySelector("[aria-pressed=true]").focus();
  };
  const button = (run, place) =>
    html(
      "button.chip",
      { click: pick(run), "aria-pressed": run === shown },
      `Run ${place + 1} `,
      runBadge(run),
    );
  return html("div.runs", { role: "group", "aria-label": "Runs" }, item.runs.map(button));
}

function showDetail(test, item, run) {
  const detail = details[run.record];
  const against =
    run.score === null ? "No verdict" : `Score ${decimal(run.score)}, threshold ${run.threshold}`;
  const wanted = `${against} · ${detail.rubric} · expects ${test.policy.expect}`;
  const captured = detail.captured ? `, captured from a ${detail.captured}` : "";
  const pane = byId("detail");
  pane.replaceChildren();
  fill(pane, { class: toneOfRun(run) }, [
    html(
      "h2",
      {},
      runBadge(run),
      html("span", {}, item.id === "1" && test.cases.length === 1 ? test.test : item.id),
    ),
    html("p.note", {}, sound ? wanted : `Unverified: this may have been altered. ${wanted}`),
    item.runs.length > 1 && runPicker(test, item, run),
    detail.task && part("Task", prose(detail.task)),
    run.claim && part("Claim", prose(run.claim, "claim")),
    run.reason && part(run.score === null ? "What went wrong" : "Rationale", prose(run.reason)),
    detail.evidence && part(`Evidence${captured}`, block(detail.evidence)),
    detail.scores.length &&
      part(
        "Criteria",
        detail.scores.map((each) => criterion(each, run, detail.scale)),
      ),
    sound && run.next_steps && part("Next", run.next_steps.map(advice)),
    html(
      "footer",
      {},
      detail.transcript && folded("Transcript", () => detail.transcript),
      detail.metadata && folded("Metadata", () => detail.metadata),
      detail.prompt.length && folded("Prompt", () => exactPrompt(run, detail)),
      replies(detail.votes),
      detail.votes.map((vote) => voteLine(vote, detail.votes.length > 1)),
      html("p.note", {}, `${extras.chains[run.chain][0]}, line ${run.line}`),
    ),
  ]);
  pane.hidden = false;
  pane.scrollTop = 0;
}
