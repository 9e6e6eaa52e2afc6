// The page's state. Events change it with `update`, and views and jobs follow it with `watch`.

/** What is known of a job: see jobs.js. */
const IDLE = { key: null, status: "idle", found: {}, previous: null };

const NO_UPLOAD = {
  // Its `name`, a `stamp` that is new whenever it is loaded, and for an example its `response`.
  file: null,
  // The browser's handle on its bytes, which a reload loses, and the server's id for its copy.
  content: null,
  fileId: null,
};

/** All that belongs to one file. */
export const NO_FILE = {
  ...NO_UPLOAD,
  // A second file, of rows to predict.
  fresh: NO_UPLOAD,
  sheets: [],
  // The values of the controls in options.js.
  reading: {},
  model: {},
  planning: {},
  more: {},
  seeking: {},
  saveAs: {},
  // Pairs of a variable's name, and its value to predict at or its limits for the best setting.
  values: [],
  limits: [],
  // The remedies taken: each has its `label`, what it `sets`, and what was there `before`.
  applied: [],
  // Pairs of a term's name and "in", "out" or "free", which outlast any change of formula.
  roles: [],
  // After the first "Analyse", every change is analysed at once.
  isLive: false,
  // From "Analyse" until a report has been brought into view, however many runs that takes.
  awaitsReport: false,
  panel: "report",
  mode: "values",
  notice: "",
  read: IDLE,
  study: IDLE,
  plan: IDLE,
  other: IDLE,
  profile: IDLE,
  best: IDLE,
  scored: IDLE,
};

/** A lesson as it opens. `repeats` is null until the user draws; `axes` are settings too. */
export const NEW_LESSON = { settings: {}, axes: {}, repeats: null, seed: 1, scenario: null };

/** Never changed in place, so a part that is the same object is the same value. */
export let state = {
  view: "analyse",
  ...NO_FILE,
  lab: { lesson: null, ...NEW_LESSON },
  lessons: IDLE,
  picture: IDLE,
  downloads: [],
  unsaved: "",
  saving: IDLE,
};

const watchers = [];
let isSettling = false;
let hasChanged = false;

export function update(changes) {
  state = { ...state, ...changes };
  hasChanged = true;
  if (isSettling) return;
  isSettling = true;
  try {
    while (hasChanged) {
      hasChanged = false;
      // After a watcher's own update they start again, so a later one sees no halfway state.
      watchers.some((check) => (check(), hasChanged));
    }
  } finally {
    isSettling = false;
  }
}

/** Change some entries of one part, as in `amend("model", { groups: "school" })`. */
export const amend = (part, changes) => update({ [part]: { ...state[part], ...changes } });

/** Change one entry of a part that is a list of pairs, since a user's name may be no safe key. */
export const setPair = (part, name, value) =>
  update({ [part]: [...new Map(state[part]).set(name, value)] });

/** Call `act` with the values that `select` lists: at the next update, and whenever one changes. */
export function watch(select, act) {
  let last = null;
  watchers.push(() => {
    const values = select(state);
    if (last?.every((value, at) => Object.is(value, values[at]))) return;
    last = values;
    act(...values);
  });
}
