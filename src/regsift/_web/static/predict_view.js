// The controls for predicting. They outlast each answer, so that a slider can be dragged.

import { byId, element, fact, offer, onFileChosen, say } from "./dom.js";
import { field, numberIn } from "./fields.js";
import { answerOf } from "./jobs.js";
import { GOAL, hasRanges, inputsOf, limitOf, openNewRows, tryBest, valueOf } from "./predict.js";
import { showStatus } from "./status.js";
import { setPair, state, update, watch } from "./store.js";

const DIGITS = 7;
const WITHIN = "Within the region of the data.";

const box = (ariaLabel, more) => element("input", { inputMode: "decimal", ariaLabel, ...more });

function menu(ariaLabel, choices, act) {
  const select = element("select", { ariaLabel });
  select.onchange = () => act(choices[select.selectedIndex][0]);
  return { controls: [select], show: (value) => offer(select, choices, value) };
}

/** The `controls` of a variable's value, and a way to `show` one in them. */
function valueControls(input) {
  const { name, levels, is_block, min, max, step } = input;
  const set = (value) => setPair("values", name, value);
  if (levels) {
    const average = is_block ? [[null, "Average"]] : [];
    return menu(name, [...average, ...levels.map((level) => [level, level])], set);
  }
  const typed = box(name);
  const slider = element("input", { type: "range", min, max, step, hidden: !step });
  const show = (value) => {
    slider.value = value;
    typed.value = Number.isInteger(value) ? value : Number(value.toPrecision(DIGITS));
  };
  slider.ariaLabel = `Slider of ${name}`;
  slider.oninput = () => set(slider.valueAsNumber);
  typed.onchange = () => {
    const value = numberIn(typed.value);
    if (Number.isFinite(value)) set(value);
    else show(valueOf(input, state));
  };
  return { controls: [typed, slider], show };
}

function limitControls({ name, levels, min = "", max = "" }) {
  if (levels) {
    const choices = [[null, "Any"], ...levels.map((level) => [level, level])];
    const made = menu(`Level of ${name}`, choices, (level) => setPair("limits", name, [level]));
    return { ...made, show: (limit) => made.show(limit?.length === 1 ? limit[0] : null) };
  }
  const ends = Object.entries({ Lowest: min, Highest: max }).map(([word, end]) =>
    box(`${word} ${name}`, { placeholder: hasRanges(state) ? end : word }),
  );
  const read = ({ value }) => (value.trim() ? numberIn(value) : null);
  for (const end of ends) end.onchange = () => setPair("limits", name, ends.map(read));
  const show = (limit) => ends.forEach((end, at) => (end.value = limit?.[at] ?? ""));
  return { controls: ends, show };
}

/** Fill the holder with a card for each input, and keep it showing what `current` gives. */
function showCards(holder, part, { fits = () => true, make, current }) {
  let cards = [];
  watch(
    (now) => [JSON.stringify(inputsOf(now))],
    () => {
      cards = inputsOf(state).filter(fits).map((input) => ({ input, ...make(input) }));
      const cardFor = ({ input: { name }, controls }) => {
        const card = element("div", {}, element("span", { title: name }, name), ...controls);
        card.dataset.name = name;
        return card;
      };
      holder.replaceChildren(...cards.map(cardFor));
    },
  );
  watch(
    (now) => [JSON.stringify(inputsOf(now)), now[part]],
    () => cards.forEach(({ input, show }) => show(current(input, state))),
  );
}

showCards(byId("values"), "values", {
  make(input) {
    const { controls, show } = valueControls(input);
    const [first, ...rest] = controls;
    return { controls: [first, element("div", { className: "curve" }), ...rest], show };
  },
  current: valueOf,
});
showCards(byId("limits"), "limits", {
  fits: (input) => !input.is_exposure,
  make: limitControls,
  current: limitOf,
});
showStatus("profile", byId("profile-status"), {
  doing: "Predicting",
  failure: "There is no prediction at these values.",
});

watch(
  (now) => [answerOf(now.profile), JSON.stringify(inputsOf(now))],
  (answer) => {
    const { figures = [], warning, plots } = answer ?? {};
    byId("figures").replaceChildren(...figures.map((pair) => fact(...pair)));
    byId("outside").textContent = answer ? warning || WITHIN : "";
    byId("outside").classList.toggle("warns", Boolean(warning));
    const drawn = new Map(plots);
    for (const card of byId("values").children) {
      // The server has escaped all text.
      card.querySelector(".curve").innerHTML = drawn.get(card.dataset.name) ?? "";
    }
  },
);
watch(
  ({ study, profile }) => [study.status !== "done" || profile.status === "failed"],
  (isStale) => byId("profile").classList.toggle("stale", isStale),
);
watch(
  (now) => [answerOf(now.study)?.unable, hasRanges(now)],
  (unable, isRanged) => {
    say("unable", unable);
    byId("ways").hidden = Boolean(unable);
    byId("no-ranges").hidden = isRanged;
    byId("limits").parentElement.open = !isRanged;
  },
);
byId("reset-values").onclick = () => update({ values: [] });

byId("goal").append(...GOAL.map((option) => field(option, "seeking", "best")));
byId("try-best").onclick = tryBest;
watch(
  ({ best }) => [best.status === "done"],
  (isFound) => (byId("try-best").disabled = !isFound),
);

const chooser = byId("new-file");
byId("choose-new").onclick = () => chooser.click();
onFileChosen(chooser, openNewRows);
watch(
  (now) => [inputsOf(now)],
  (inputs) => (byId("needed").textContent = inputs.map(({ name }) => name).join(", ") || "none"),
);
