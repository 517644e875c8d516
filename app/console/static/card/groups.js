// Performance by subgroup, and by how complete the input was.

import { el } from "../components/dom.js";
import { capitalize, count } from "../components/format.js";
import { collapsible, note, panel, table } from "../components/layout.js";
import { gainColumn } from "./baseline.js";
import { METRICS, metricColumn } from "./metrics.js";

/** More groups than this, such as a survey's hospitals, are not listed at once. */
export const MAX_GROUPS = 12;

export function groupsView(task, { subgroups, baseline, by_what_was_sent: byInput }) {
  const { sex, age, site, ...named } = subgroups ?? {};
  const section = (title, lists) => {
    const filled = lists.filter(([, rows]) => rows?.length);
    const tables = filled.map(([heading, rows]) => groupTable(task, heading, rows, baseline));
    const rule = note("A group of fewer than ten patients is not shown.");
    return tables.length > 0 && panel(title, rule, el("div.groups", tables));
  };
  return [
    section("Subgroups", [
      ...Object.entries(named),
      ["Sex", capitalized(sex)],
      ["Age", capitalized(age)],
      ["Site", site],
    ]),
    section("By what was sent", [
      ["Part of the stay", capitalized(byInput?.views)],
      ["Completeness", byInput?.completeness],
      ["One member's tests", capitalized(byInput?.members)],
    ]),
  ];
}

/** For Wardcast's own names. A site's stay as they were written. */
const capitalized = (rows) => rows?.map((row) => ({ ...row, group: capitalize(row.group) }));

function groupTable(task, heading, rows, baseline) {
  const columns = [
    [heading, (row) => row.group],
    ["Stays", (row) => count(row.patients), "number"],
    ...METRICS[task].map(metricColumn),
    ...(rows[0].baseline ? [gainColumn(baseline.name)] : []),
  ];
  const label = `Performance by ${heading.toLowerCase()}`;
  const grid = table(label, columns, rows);
  return rows.length > MAX_GROUPS ? collapsible(`${label} (${rows.length})`, grid) : grid;
}
