// Monitoring: alarms first, then each task's performance, traffic and drift.

import { get } from "../api.js";
import { loadCatalogue } from "../catalogue.js";
import { select, switcher } from "../components/controls.js";
import { el } from "../components/dom.js";
import { capitalize, count, humanize } from "../components/format.js";
import { note, panel, table } from "../components/layout.js";
import { show } from "../components/states.js";
import { driftView } from "./drift.js";
import { laterView, monthsView } from "./months.js";
import { trafficView } from "./traffic.js";

const PERIODS = [7, 30, 90, 365].map((days) => [days, `Last ${days} days`]);

export async function monitoringPage() {
  const catalogue = await loadCatalogue();
  const [alarms, survival, acuity] = [el("div"), el("div"), el("div")];
  const period = select(PERIODS, { "aria-label": "Period", onchange: draw });
  const tasks = switcher("Task", { Survival: survival, Acuity: acuity });

  function draw() {
    const request = get(`admin/monitoring?days=${period.value}`);
    show(alarms, async () => alarmsView((await request).alarms));
    for (const [task, container] of Object.entries({ survival, acuity })) {
      // An error is shown once, in place of the alarms.
      show(container, () =>
        request.then(
          (report) => taskView(task, report[task], catalogue),
          () => null,
        ),
      );
    }
  }

  period.value = 30;
  draw();
  return [el("div.toolbar", tasks.element, period), alarms, survival, acuity];
}

function alarmsView(alarms) {
  if (!alarms.length) return el("div.notice.good", "No alarms.");
  const notice = ({ task, detail }) =>
    el("div.notice.alarm", el("strong", `${capitalize(task)} alarm: `), detail);
  return alarms.map(notice);
}

function taskView(task, report, catalogue) {
  const { performance, by_time_in_stay: later, traffic, tests, ignored } = report;
  return [
    monthsView(task, performance),
    laterView(task, later),
    driftView(tests, catalogue),
    el("div.columns", trafficView(traffic), ignoredView(ignored)),
  ];
}

function ignoredView(ignored) {
  const columns = [
    ["Sent as", (row) => row.code],
    ["Why", (row) => humanize(row.reason)],
    ["Records", (row) => count(row.records), "number"],
  ];
  if (!ignored.length) return panel("Not used", note("No code was ignored in this period."));
  return panel(
    "Not used",
    note("The site's code map can turn an unknown code into a test that the models read."),
    el("div.tall", table("Codes not used", columns, ignored)),
  );
}
