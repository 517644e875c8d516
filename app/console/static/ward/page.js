// The ward board: where the patients come from, and how the ward is staffed.

import { get, post } from "../api.js";
import { loadCatalogue } from "../catalogue.js";
import { button, field, form, select } from "../components/controls.js";
import { el } from "../components/dom.js";
import { capitalize, count } from "../components/format.js";
import { LEVELS } from "../components/levels.js";
import { emptyState, show } from "../components/states.js";
import { cohortUpload } from "../components/upload.js";
import { boardView } from "./board.js";
import { EXAMPLE_WARD } from "./example.js";

const RATIOS = "wardcast.ratios";

export async function wardPage({ view }) {
  const [catalogue, wards] = await Promise.all([loadCatalogue(), view ? get("wards") : null]);
  const staff = staffFields();
  const first = view ? "Choose a ward, upload" : "Upload";
  const advice = `${first} a census in any cohort format, or try the made-up ward.`;
  const board = el("div", emptyState("No patients yet", advice));
  let source;

  function draw() {
    if (!source || !staffing.reportValidity()) return;
    const { title, fetch } = source;
    const drawing = async () => {
      const answer = await fetch(staff.read());
      staff.suggest(answer.ratios);
      return boardView(title, answer, catalogue);
    };
    show(board, drawing, "Scoring the ward");
  }

  function use(title, fetch) {
    source = { title, fetch };
    draw();
  }

  const staffing = form(draw, staff.element, el("button", "Update"));
  const [chooser, ...others] = sourceControls(wards ?? [], use);
  const sources = el("div.controls", view && chooser, others);
  return [el("section.panel.setup", { "aria-label": "Setup" }, sources, staffing), board];
}

/** Each control calls `use` with a title, and a function from the staffing to a board. */
function sourceControls(wards, use) {
  const nameOf = ({ ward }) => ward || "No ward named";
  const choices = wards.map((ward, index) => [index, `${nameOf(ward)} (${count(ward.patients)})`]);
  const chooser = select([["", wards.length ? "Choose a ward" : "None yet"], ...choices]);
  chooser.disabled = !wards.length;

  const census = cohortUpload("Or a census", (title, makeBody) => {
    chooser.value = "";
    use(title, (staff) => {
      const body = makeBody();
      body.append("staff", JSON.stringify(staff));
      return post("wards/census", body);
    });
  });
  function useBoard(title, patients) {
    census.forget();
    use(title, (staff) => post("wards/board", { ...patients, ...staff }));
  }
  chooser.addEventListener("change", () => {
    const chosen = wards[chooser.value];
    if (chosen) useBoard(nameOf(chosen), { ward: chosen.ward });
  });
  const example = button("Made-up ward", () => {
    chooser.value = "";
    useBoard("A made-up ward", { records: EXAMPLE_WARD });
  });
  return [field("Current encounters", chooser), census.element, example];
}

/** The ratios are remembered by this browser. One left blank is the ward's, or the default. */
function staffFields() {
  const saved = JSON.parse(localStorage.getItem(RATIOS)) ?? {};
  const box = (level) =>
    el("input", { type: "number", min: 1, max: 50, step: "any", value: saved[level] });
  const ratios = LEVELS.toReversed().map((level) => [level, box(level)]);
  const nurses = el("input", { type: "number", min: 1, max: 1000, placeholder: "As needed" });
  const boxes = ratios.map(([level, input]) => field(capitalize(level), input));
  return {
    element: [
      el("fieldset", el("legend", "Patients to a nurse"), el("div.controls", boxes)),
      field("Nurses on shift", nurses),
    ],
    read() {
      const given = ratios.filter(([, input]) => input.value);
      const set = Object.fromEntries(given.map(([level, input]) => [level, input.valueAsNumber]));
      localStorage.setItem(RATIOS, JSON.stringify(set));
      return { ratios: set, nurses: nurses.valueAsNumber || null };
    },
    suggest(used) {
      for (const [level, input] of ratios) input.placeholder = used[level];
    },
  };
}
