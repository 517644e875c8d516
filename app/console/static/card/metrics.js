// Each task's metrics: a label, a path in the card, and a formatter.

import { el } from "../components/dom.js";
import { fixed, percent } from "../components/format.js";

export const METRICS = {
  survival: [
    ["AUROC", "auroc", fixed],
    ["AUPRC", "auprc", fixed],
    ["Predicted / observed", "predicted_over_observed", fixed],
    ["Sensitivity", "sensitivity", percent],
    ["Precision", "precision", percent],
  ],
  acuity: [
    ["AUROC, above minimum", "auroc.above_minimum", fixed],
    ["AUROC, intensive", "auroc.intensive", fixed],
    ["Right level", "accuracy", percent],
    ["Level too low", "under_triage", percent],
    ["Level too high", "over_triage", percent],
  ],
};

/** A metric and its interval, as text. The interval is undefined where the card has none. */
export function formatMetric(row, [, path, format]) {
  const lookUp = (object) => path.split(".").reduce((inner, name) => inner?.[name], object);
  return [
    format(lookUp(row)),
    lookUp(row.intervals)
      ?.map((end) => format(end))
      .join(" to "),
  ];
}

/** A table's column for a metric, with its interval below it. */
export function metricColumn(metric) {
  const cell = (row) => {
    const [value, interval] = formatMetric(row, metric);
    return [value, interval && el("small", interval)];
  };
  return [metric[0], cell, "number"];
}
