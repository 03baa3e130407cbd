// A test's scores against its threshold: a dot for each run, or bars where dots would not fit.

const PLOT = { floor: 30, top: 3, dot: 3, step: 7, dotsHigh: 4, mostDots: 12, bins: 50, nearMiss: 0.05 };

/** The runs with a score, as bins of counts by tone. */
function binned(runs) {
  const bins = new Map();
  for (const run of runs) {
    const key = Math.floor(run.score * PLOT.bins + 1e-9);
    if (!bins.has(key)) bins.set(key, { sum: 0, size: 0, tones: new Map() });
    const [bin, tone] = [bins.get(key), toneOfRun(run)];
    bin.sum += run.score;
    bin.size += 1;
    bin.tones.set(tone, (bin.tones.get(tone) ?? 0) + 1);
  }
  return [...bins.values()].map((bin) => ({ ...bin, score: bin.sum / bin.size }));
}

const across = (score) => `${score * 100}%`;

/** A dot for each run, in columns that are added to the left (-1) or the right (1). */
function dots(bin, sideways) {
  const tones = [...bin.tones].flatMap(([tone, size]) => Array(size).fill(tone));
  return tones.map((tone, place) => {
    const [column, row] = [Math.floor(place / PLOT.dotsHigh), place % PLOT.dotsHigh];
    const [cy, transform] = [
      PLOT.floor - (row + 0.65) * PLOT.step,
      `translate(${sideways * column * PLOT.step})`,
    ];
    return svg("circle", { class: tone, cx: across(bin.score), cy, r: PLOT.dot, transform });
  });
}

function bar(bin, tallest) {
  // Square roots keep a lone miss visible beside thousands of passes.
  const height = Math.max(3, (PLOT.floor - PLOT.top) * Math.sqrt(bin.size / tallest));
  let y = PLOT.floor;
  return [...bin.tones].map(([tone, size]) => {
    const [x, y1] = [across(bin.score), y];
    y -= (height * size) / bin.size;
    return svg("line", { class: `bar ${tone}`, x1: x, x2: x, y1, y2: y });
  });
}

function marks(bin, tallest, threshold) {
  const title = svg("title", {}, `${count(bin.size, "run")} at ${decimal(bin.score)}`);
  // Columns grow away from the threshold, unless they would leave the axis.
  const leftwards = bin.score > 0.95 || (bin.score > 0.05 && bin.score < threshold);
  return svg("g", {}, title, tallest > PLOT.mostDots ? bar(bin, tallest) : dots(bin, leftwards ? -1 : 1));
}

function thresholdMark(threshold) {
  const [x, from] = [across(threshold), Math.max(0, threshold - PLOT.nearMiss)];
  return [
    svg("rect", {
      class: "band",
      x: across(from),
      width: across(threshold - from),
      y: 0,
      height: PLOT.floor,
    }),
    svg("line", { class: "threshold", x1: x, x2: x, y1: 0, y2: PLOT.floor + 3 }),
    svg("text", { class: "limit", x, y: PLOT.floor + 13 }, String(threshold)),
  ];
}

function plot(test) {
  const runs = test.cases.flatMap((each) => each.runs);
  const scored = runs.filter((run) => run.score !== null);
  const thresholds = [...new Set(runs.map((run) => run.threshold))].slice(0, 5);
  const bins = binned(scored);
  const tallest = Math.max(...bins.map((bin) => bin.size));
  const ends = [0, 1].filter((end) => thresholds.every((threshold) => Math.abs(threshold - end) > 0.07));
  const label = `${count(scored.length, "score")} from 0 to 1, against the threshold ${thresholds.join(", ")}`;
  return svg(
    "svg",
    { class: "plot", role: "img", "aria-label": label },
    svg("line", { class: "axis", x1: 0, x2: "100%", y1: PLOT.floor, y2: PLOT.floor }),
    thresholds.map(thresholdMark),
    ends.map((end) => svg("text", { x: across(end), y: PLOT.floor + 13 }, String(end))),
    bins.map((bin) => marks(bin, tallest, thresholds[0])),
    !scored.length && svg("text", { x: "30%", y: PLOT.floor - 8 }, "no scores"),
  );
}
