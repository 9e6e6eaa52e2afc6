// What a change of settings did to the model.

import { byId, element, fact, listing, thousands } from "./dom.js";
import { watch } from "./store.js";

const MOST_NAMED = 8;
const CAVEAT = "The report allows for regsift’s search, but not for your own choice among reports.";
const OTHER_BASELINE =
  "The fit is not compared, since its baseline has changed: the rows, weights, exposure, " +
  "intercept, event or kind of response differ.";
const FRESH_MS = 6000;

function described(before, after) {
  const entered = after.selected.filter((term) => !before.selected.includes(term));
  const left = before.selected.filter((term) => !after.selected.includes(term));
  const moves = [named(entered, "came in."), named(left, "went out.")].join(" ").trim();
  const shift = (label, show) => fact(label, `${show(before)} → ${show(after)}`);
  const isComparable = before.baseline === after.baseline;
  const [label, key] = after.auc ? ["AUC", "auc"] : [after.r2_label, "r2"];
  const facts = [
    isComparable && shift(`${label} on new cases`, (study) => fraction(study[`cv_${key}`])),
    isComparable && shift(`${label} on these data`, (study) => fraction(study[key])),
    shift("Terms", (study) => study.selected.length),
    before.n !== after.n && shift("Cases", (study) => thousands(study.n)),
  ];
  return [
    element("p", {}, element("strong", {}, "What changed: "), moves || "the terms are the same."),
    element("dl", { className: "rs-facts" }, ...facts.filter(Boolean)),
    element("p", { className: "rs-aside" }, isComparable ? CAVEAT : `${OTHER_BASELINE} ${CAVEAT}`),
  ];
}

function named(terms, verb) {
  const rest = terms.length > MOST_NAMED ? [`${terms.length - MOST_NAMED} more`] : [];
  return terms.length ? `${listing([...terms.slice(0, MOST_NAMED), ...rest])} ${verb}` : "";
}

/** A figure is undefined while it is on its way, and null if there is none. */
function fraction(value) {
  return value === undefined ? "…" : (value?.toFixed(3).replace("-", "−") ?? "none");
}

let fading;
watch(
  ({ study }) => [study.previous, study.found, ["running", "done"].includes(study.status)],
  (before, after, isAlive) => {
    const holder = byId("change");
    const isOther = before && JSON.stringify(before.job) !== JSON.stringify(after.job);
    // Until other terms are known the box stays, so that the report below it does not jump.
    if (isAlive && before && !(isOther && after.selected)) return;
    const isShown = isAlive && isOther && before.response === after.response;
    holder.replaceChildren(...(isShown ? described(before, after) : []));
    holder.classList.add("fresh");
    clearTimeout(fading);
    fading = setTimeout(() => holder.classList.remove("fresh"), FRESH_MS);
  },
);
