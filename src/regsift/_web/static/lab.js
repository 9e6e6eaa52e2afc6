// The Monte Carlo lab. More repeats only add samples, so a count and a seed say what is drawn.

import { follow } from "./jobs.js";
import { NEW_LESSON, amend, state, update } from "./store.js";

const MANY = 1000;
// The last scenario is the one that a lesson is about.
const LAST = -1;

export function lessonOf({ lessons, lab }) {
  const all = lessons.found.lessons;
  return all?.find((lesson) => lesson.name === lab.lesson) ?? all?.[0];
}

export const mostOf = (now) => now.lessons.found.most;

const repeatsOf = (now) => Math.min(now.lab.repeats ?? MANY, mostOf(now));

/** A value for each slider, and within its range, whatever an address gave. */
export function settingsOf(now, given = now.lab.settings) {
  const valueOf = ({ name, low, high, default: usual }) =>
    Math.min(Math.max(given[name] ?? usual, low), high);
  return Object.fromEntries(lessonOf(now).parameters.map((p) => [p.name, valueOf(p)]));
}

export const openLesson = (lesson) => update({ lab: { lesson, ...NEW_LESSON } });

export function setSlider(name, value) {
  amend("lab", { settings: { ...state.lab.settings, [name]: value } });
}

export const fitAxes = () => amend("lab", { axes: state.lab.settings });

/** The cloud with which a lesson opens is only a preview, so the first draw is sample one. */
export function drawOne() {
  const { repeats, scenario } = state.lab;
  amend("lab", { repeats: (repeats ?? 0) + 1, scenario: scenario ?? LAST });
}

export function drawMany() {
  amend("lab", { repeats: Math.min(repeatsOf(state) + MANY, mostOf(state)), scenario: null });
}

export function startAgain() {
  const { seed, scenario } = state.lab;
  amend("lab", { repeats: 1, seed: seed + 1, scenario: scenario ?? LAST });
}

follow("lessons", (now) => (now.view === "lab" || now.lessons.job) && { kind: "lessons" });
follow(
  "picture",
  (now) => {
    const { seed, scenario, axes } = now.lab;
    if (!lessonOf(now)) return null;
    const drawn = { lesson: lessonOf(now).name, repeats: repeatsOf(now), seed, scenario };
    const request = { ...drawn, settings: settingsOf(now), axes: settingsOf(now, axes) };
    return { kind: "simulate", request };
  },
  { interim: true },
);
