// Performance on recorded outcomes: month by month, and later in the stay.

import { chart, series } from "../components/chart.js";
import { el } from "../components/dom.js";
import { count, fixed, percent } from "../components/format.js";
import { note, panel, table } from "../components/layout.js";
import { emptyState } from "../components/states.js";

const TASKS = {
  survival: {
    mean: { label: "Death rate", tickformat: ".0%" },
    metrics: [
      ["Predicted", "predicted", percent],
      ["Observed", "observed", percent],
      ["Sensitivity", "sensitivity", percent],
      ["Precision", "precision", percent],
    ],
  },
  acuity: {
    mean: { label: "Mean level, from 0 to 3" },
    metrics: [
      ["Right level", "accuracy", percent],
      ["Level too low", "under_triage", percent],
      ["Level too high", "over_triage", percent],
    ],
  },
};

export function monthsView(task, rows) {
  if (!rows.length) {
    const advice = [
      "Send records with an encounter_id, and how each ended to ",
      el("code", "POST /outcomes"),
      ".",
    ];
    return panel("Performance", emptyState("No outcomes yet", advice));
  }
  const columns = [["Month", (row) => row.month], ...metricColumns(task)];
  const shown = rows.filter((row) => !row.hidden);
  return panel(
    "Performance",
    shown.length > 0 && el("div.charts", monthCharts(task, shown)),
    el("div.tall", table("Performance by month", columns, rows.toReversed())),
  );
}

export function laterView(task, rows) {
  if (!rows.length) return null;
  const days = ({ from_hours: from, to_hours: to }) =>
    to ? `Days ${from / 24 + 1} to ${to / 24}` : `From day ${from / 24 + 1}`;
  const columns = [["Time in the stay", days], ...metricColumns(task)];
  return panel(
    "Later in the stay",
    note("The figures by month are of the first 48 hours. An encounter counts once in a row here."),
    table("Performance by time in the stay", columns, rows),
  );
}

function metricColumns(task) {
  const column = ([heading, name, format]) => [heading, (row) => format(row[name]), "number"];
  return [
    ["Model", (row) => row.version, "number"],
    ["Encounters", (row) => (row.hidden ? "Under 10" : count(row.encounters)), "number"],
    ...[["AUROC", "auroc", fixed], ...TASKS[task].metrics].map(column),
  ];
}

function monthCharts(task, rows) {
  const versions = [...new Set(rows.map((row) => row.version))];
  const line = (label, name, version, index) => {
    const months = rows.filter((row) => row.version === version);
    const points = [months.map((row) => row.month), months.map((row) => row[name])];
    return series(label, ...points, index, { mode: "lines+markers", showlegend: Boolean(label) });
  };
  const means = (version, index) => [
    line(index ? "" : "Predicted", "predicted", version, 0),
    line(index ? "" : "Observed", "observed", version, 1),
  ];
  const x = { type: "category", categoryorder: "category ascending" };
  return [
    chart({
      title: "AUROC by month",
      summary: "How well each model ranked its patients. Chance is 0.5.",
      traces: versions.map((version, index) => line(`Model ${version}`, "auroc", version, index)),
      x,
      y: { range: [Math.min(0.5, ...rows.map((row) => row.auroc ?? 1)) - 0.02, 1.02] },
      legend: true,
    }),
    chart({
      title: "Predicted and observed",
      summary: "Where the two lines part, the model needs training on newer patients.",
      traces: versions.flatMap(means),
      x,
      y: { ...TASKS[task].mean, rangemode: "tozero" },
      legend: true,
    }),
  ];
}
