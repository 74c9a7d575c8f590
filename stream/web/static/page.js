"use strict";

const REFRESH_MS = 2000, PATIENCE_MS = 10000;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const tint = (name, alpha) => `rgba(${colour(name).match(/\w\w/g).map((hex) => parseInt(hex, 16))},${alpha})`;
// Plotly has no time zones, and shows a date as it is spelled.
const date = (seconds) => new Date(seconds * 1000).toISOString().slice(0, -1);
const line = (name, x, y, style, more) => ({ name, x, y, mode: "lines", line: { width: 1.7, ...style }, ...more });
const dots = (name, x, y, marker, more) => ({ name, x, y, mode: "markers", marker, ...more });
const silent = { hoverinfo: "skip", showlegend: false };

function overTime({ times, since, until }) {
  const [first, last] = [times[0], times.at(-1)];
  const period = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  const [x0, x1] = [Math.max(since, first), Math.min(until ?? last, last)];
  return {
    hovermode: "x unified",
    xaxis: { type: "date", showgrid: false, range: first < last ? [date(first), date(last)] : undefined },
    shapes: x0 < x1 ? [{ ...period, x0: date(x0), x1: date(x1), fillcolor: tint("critical", 0.07) }] : [],
  };
}

// Each takes the numbers from charts.py, and gives Plotly's traces and layout.
const CHARTS = {
  field(chart) {
    const x = chart.times.map(date), { alert } = chart, red = colour("critical");
    const known = x.map((_, i) => i).filter((i) => chart.lows[i] !== null);
    const edge = (name, y, more) => line(name, known.map((i) => x[i]), known.map((i) => y[i]), { width: 0 }, more);
    const traces = [
      edge("low", chart.lows, { showlegend: false }),
      edge("high", chart.highs, { fill: "tonexty", fillcolor: tint("accent", 0.18) }),
      line("expected", x, chart.expected, { color: colour("accent"), width: 1, dash: "dot" }),
      line("value", x, chart.values, { color: colour("text") }, { connectgaps: true }),
    ];
    if (alert) {
      const at = date(alert.time), bounds = alert.bounds ?? [];
      const tick = { symbol: "line-ew", size: 14, line: { color: red, width: 2 } };
      traces.push(dots("bound", bounds.map(() => at), bounds, tick, silent));
      const ring = { color: colour("card"), width: 2 };
      traces.push(dots("alert", [at], [alert.value], { color: red, size: 11, line: ring }, { ...silent, cliponaxis: false }));
    }
    return [traces, overTime(chart)];
  },

  scores(chart) {
    const x = chart.times.map(date), red = colour("critical");
    const over = chart.scores.map((score, i) => (score > (chart.thresholds[i] ?? Infinity) ? score : null));
    const traces = [
      line("score", x, chart.scores, { color: colour("accent"), width: 1.4 }, { fill: "tozeroy", fillcolor: tint("accent", 0.1) }),
      line("threshold", x, chart.thresholds, { color: red, width: 1.2, dash: "4px,3px", shape: "hv" }),
      dots("flagged", x, over, { color: red, size: 4.5 }, silent),
    ];
    return [traces, { ...overTime(chart), yaxis: { rangemode: "tozero" } }];
  },

  distribution({ width, normal, flagged }) {
    const bars = (name, counts, color) =>
      ({ name, type: "bar", x0: width / 2, dx: width, y: counts.map((count) => count || null), marker: { color } });
    const top = Math.log10(Math.max(...normal, ...flagged)) + 0.3;
    const axes = { xaxis: { title: { text: "score" }, showgrid: false }, yaxis: { type: "log", dtick: 1, range: [-0.3, top], title: { text: "rows" } } };
    const traces = [bars("normal", normal, colour("accent")), bars("flagged", flagged, colour("critical"))];
    return [traces, { ...axes, barmode: "stack", bargap: 0.12, showlegend: true }];
  },

  projection({ normal, flagged, shares }) {
    const axis = (i) => ({ title: { text: `component ${i + 1}, ${Math.round(100 * shares[i])}% of variance` } });
    const traces = [
      dots("normal", ...normal, { color: tint("accent", 0.4), size: 4 }),
      dots("flagged", ...flagged, { color: tint("critical", 0.75), size: 5.5, symbol: "diamond" }),
    ];
    return [traces, { xaxis: axis(0), yaxis: axis(1), showlegend: true, hovermode: false }];
  },

  curve({ recall, precision, chance }) {
    const axis = (text) => ({ title: { text }, range: [0, 1.02], tickformat: ".0%" });
    const traces = [
      line("isowatch", [0, ...recall], [precision[0], ...precision], { color: colour("accent"), width: 2, shape: "vh" }, { fill: "tozeroy", fillcolor: tint("accent", 0.1) }),
      line("chance", [0, 1], [chance, chance], { color: colour("faint"), width: 1, dash: "dot" }),
    ];
    return [traces, { xaxis: axis("recall"), yaxis: axis("precision"), showlegend: true }];
  },
};

function draw(element) {
  const chart = JSON.parse(element.dataset.chart);
  const [traces, layout] = CHARTS[chart.kind](chart);
  const axis = { gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true, ticklabelstandoff: 4 };
  Plotly.react(element, traces, {
    margin: { l: 44, r: 10, t: 6, b: 38 },
    width: element.clientWidth,
    height: element.clientHeight,
    paper_bgcolor: tint("card", 0),
    plot_bgcolor: tint("card", 0),
    font: { family: getComputedStyle(element).fontFamily, size: 11, color: colour("faint") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("text") } },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    showlegend: false,
    ...layout,
    xaxis: { ...axis, tickangle: 0, nticks: Math.round(element.clientWidth / 70), ...layout.xaxis },
    yaxis: { ...axis, nticks: Math.round(element.clientHeight / 30), ...layout.yaxis },
  }, { displayModeBar: false });
}

// Shows the incident that the address names, or else the first, and draws whatever is in view.
function show() {
  const articles = [...document.querySelectorAll("article")];
  const chosen = articles.find((article) => `#${article.dataset.incident}` === location.hash) ?? articles[0];
  for (const article of articles) article.hidden = article !== chosen;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${chosen.dataset.incident}`;
  for (const element of document.querySelectorAll(".chart")) if (element.offsetParent) draw(element);
}

const served = new Map(); // each part as the worker last gave it, so that one which is the same is left alone

function update(page) {
  document.title = page.title;
  const focused = document.activeElement.id;
  for (const fresh of page.querySelectorAll("[data-part]")) {
    if (served.get(fresh.id) === fresh.innerHTML) continue;
    served.set(fresh.id, fresh.innerHTML);
    const part = document.getElementById(fresh.id);
    const charts = new Map([...part.querySelectorAll(".chart")].map((chart) => [chart.id, chart]));
    for (const blank of fresh.querySelectorAll(".chart")) {
      const kept = charts.get(blank.id);
      if (!kept) continue;
      kept.dataset.chart = blank.dataset.chart;
      charts.delete(blank.id);
      blank.replaceWith(kept); // redrawing it in place does not flicker
    }
    charts.forEach((gone) => Plotly.purge(gone));
    part.replaceChildren(...fresh.childNodes);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  show();
}

async function refresh() {
  const lost = document.getElementById("lost"), wanted = location.hash;
  const query = new URLSearchParams({ incident: wanted.slice(1) });
  const text = await fetch(`?${query}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  lost.hidden = text !== null;
  if (text === null || wanted !== location.hash) return;
  lost.querySelector("time").textContent = new Date().toLocaleTimeString();
  update(new DOMParser().parseFromString(text, "text/html"));
}

function follow() {
  (document.hidden ? Promise.resolve() : refresh()).finally(() => setTimeout(follow, REFRESH_MS));
}

show();
addEventListener("resize", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
if ("live" in document.body.dataset) {
  addEventListener("hashchange", refresh);
  follow();
} else {
  addEventListener("hashchange", show);
}
