// The one-file report of a backtest, drawn from data in the page.

import { el, fill } from "../components/dom.js";
import { backtestView } from "./view.js";

const embedded = JSON.parse(document.getElementById("card").textContent);
fill(document.querySelector("main"), el("h1", "Wardcast backtest"), backtestView(embedded));
