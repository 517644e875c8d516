// A model against the score that `wardcast evaluate --baseline` named.

import { el } from "../components/dom.js";
import { fixed, signed } from "../components/format.js";
import { note, panel, table } from "../components/layout.js";
import { metricColumn } from "./metrics.js";

const threeDigits = (value) => fixed(value, 3);
const signedThreeDigits = (value) => signed(value, 3);

export function baselineView(compared) {
  const rows = ["auroc", "auprc"].map((area) => ({ area, ...compared }));
  const column = (label, whose, format) => [
    label,
    (row) => metricColumn([label, `${whose}.${row.area}`, format])[1](row),
    "number",
  ];
  const columns = [
    ["Figure", (row) => row.area.toUpperCase()],
    column("The model", "model", threeDigits),
    column(compared.name, "baseline", threeDigits),
    column("Difference", "difference", signedThreeDigits),
  ];
  const title = `Against ${compared.name}`;
  return panel(
    title,
    el("p", compared.verdict),
    compared.difference && table(title, columns, rows),
    note(compared.notes.join(" ")),
  );
}

/** A group's column for how far the model's AUROC is above the baseline's. */
export function gainColumn(name) {
  const [label, cell, kind] = metricColumn([`AUROC over ${name}`, "difference.auroc", fixed]);
  return [label, (row) => cell(row.baseline), kind];
}
